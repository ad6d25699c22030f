#include "engine/statistics/error_counts.h"

#include <algorithm>

namespace keybell {
namespace {

// A code becomes part of a field's name in INFO, whose readers split lines at these.
bool FitsInName(char c) { return c > ' ' && c <= '~' && c != ':' && c != ',' && c != '='; }

}  // namespace

void ErrorCounts::Count(std::string_view message) {
  ++total_;
  const size_t space = message.substr(0, kLongestCode + 1).find(' ');
  std::string code(space == 0 || space == std::string_view::npos ? "ERR"
                                                                 : message.substr(0, space));
  std::ranges::replace_if(code, std::not_fn(FitsInName), '_');
  if (by_code_.size() >= kMaxCodes && !by_code_.contains(code)) code = "OTHER";
  ++by_code_[code];
}

}  // namespace keybell
