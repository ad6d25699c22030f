#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace keybell {

// Counts error replies by their first word.
class ErrorCounts {
 public:
  using ByCode = std::map<std::string, uint64_t, std::less<>>;

  // Scripts can invent codes without end. Those past these limits are counted as "OTHER".
  static constexpr size_t kMaxCodes = 128;
  static constexpr size_t kLongestCode = 32;

  // `message` has no leading '-'.
  void Count(std::string_view message);

  uint64_t total() const { return total_; }
  const ByCode& by_code() const { return by_code_; }

 private:
  uint64_t total_ = 0;
  ByCode by_code_;
};

}  // namespace keybell
