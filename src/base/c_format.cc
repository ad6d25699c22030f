#include "base/c_format.h"

#include <cstdio>

namespace keybell {

char* WriteAsC(char* to, size_t room, const char* form, double number) {
  return to + std::snprintf(to, room, form, number);
}

char* WriteAsC(char* to, size_t room, const char* form, intmax_t number) {
  return to + std::snprintf(to, room, form, number);
}

char* WriteAsC(char* to, size_t room, const char* form, uintmax_t number) {
  return to + std::snprintf(to, room, form, number);
}

}  // namespace keybell
