#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "rdb/format.h"

namespace keybell {

enum class Compression : uint8_t {
  kOff,
  kOn,
  // Also tries few short strings while those before them would not shrink, so that a value's bytes
  // depend on what was written earlier.
  kAdaptive,
};

// Appends the format's numbers and strings to a buffer.
class RdbOutput {
 public:
  // Compressing cannot be done in slices, so longer strings are written as they are.
  static constexpr size_t kMaxCompressed = size_t{512} * 1024;

  explicit RdbOutput(std::string& bytes, Compression compression = Compression::kOff,
                     size_t budget = SIZE_MAX)
      : bytes_(bytes), start_(bytes.size()), budget_(budget), compression_(compression) {}

  // What is left of the budget. Writing may go past it.
  size_t room() const {
    const size_t used = bytes_.size() - start_;
    return used < budget_ ? budget_ - used : 0;
  }

  template <typename T>
  void Byte(T byte) {
    bytes_.push_back(static_cast<char>(byte));
  }
  void Raw(std::string_view bytes) { bytes_.append(bytes); }
  // Little-endian.
  template <typename T>
  void Fixed(T number) {
    Raw({reinterpret_cast<const char*>(&number), sizeof(number)});
  }
  void Length(uint64_t length) { length < kLength14 ? Byte(length) : LongLength(length); }
  void String(std::string_view text);
  // Writes a string from `offset`, which starts at 0, as far as there is room. Returns whether it
  // reached the end.
  bool StringFrom(std::string_view text, size_t& offset);

 private:
  void LongLength(uint64_t length);
  bool TryAsInteger(std::string_view text);
  bool TryCompressed(std::string_view text);

  std::string& bytes_;
  size_t start_;
  size_t budget_;
  Compression compression_;
};

}  // namespace keybell
