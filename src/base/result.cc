#include "base/result.h"

namespace keybell {

void Status::Release(std::string* message) { delete message; }

Status Error(std::string_view message) {
  Status status;
  status.message_ = new std::string(message);
  return status;
}

Status FormattedError(fmt::string_view format, fmt::format_args args) {
  return Error(fmt::vformat(format, args));
}

}  // namespace keybell
