#pragma once

#include <cstddef>
#include <cstdint>

namespace keybell {

// Writes one number as C's printf does for the directive `form`, which must fit its type. Returns
// the end of the text, for which `room` must suffice.
char* WriteAsC(char* to, size_t room, const char* form, double number);
char* WriteAsC(char* to, size_t room, const char* form, intmax_t number);
char* WriteAsC(char* to, size_t room, const char* form, uintmax_t number);

}  // namespace keybell
