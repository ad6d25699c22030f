#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "rdb/appender.h"
#include "rdb/format.h"

namespace keybell {

enum class Compression : uint8_t {
  kOff,
  // For one value: few strings are tried once some would not shrink, and no packing is.
  kOn,
  // For a file: what would not shrink is remembered from value to value, so that a value's bytes
  // depend on what was written earlier.
  kAdaptive,
};

// Appends the format's numbers and strings to a buffer, which has them once this is destroyed.
class RdbOutput {
 public:
  // Compressing cannot be done in slices, so longer strings are written as they are.
  static constexpr size_t kMaxCompressed = size_t{512} * 1024;

  explicit RdbOutput(std::string& bytes, Compression compression = Compression::kOff,
                     size_t budget = SIZE_MAX)
      : bytes_(bytes), budget_(budget), compression_(compression) {}

  // What is left of the budget. Writing may go past it.
  size_t room() const {
    const size_t used = bytes_.added();
    return used < budget_ ? budget_ - used : 0;
  }

  std::string_view written() const { return bytes_.view(); }

  template <typename T>
  void Byte(T byte) {
    Fixed(static_cast<char>(byte));
  }
  void Raw(std::string_view bytes) { bytes_.Append(bytes); }
  // Little-endian.
  template <typename T>
  void Fixed(T number) {
    Raw({reinterpret_cast<const char*>(&number), sizeof(number)});
  }
  void Length(uint64_t length) { length < kLength14 ? Byte(length) : LongLength(length); }
  void String(std::string_view text) {
    if (text.size() <= kMaxInt32Digits || text.size() >= kMinCompressed) return Encode(text);
    Plain(text);
  }
  // A string that packs a row of elements.
  void Packing(std::string_view bytes) {
    compression_ == Compression::kOn ? Plain(bytes) : String(bytes);
  }
  // Writes a string from `offset`, which starts at 0, as far as there is room. Returns whether it
  // reached the end.
  bool StringFrom(std::string_view text, size_t& offset);

 private:
  static constexpr size_t kMaxInt32Digits = 11;
  static constexpr size_t kMinCompressed = 21;

  void Encode(std::string_view text);
  void Plain(std::string_view text) {
    if (text.size() < kLength14) {
      char* const to = bytes_.Reserve(1 + text.size());
      *to = static_cast<char>(text.size());
      return bytes_.Commit(CopyTo(to + 1, text));
    }
    Length(text.size());
    Raw(text);
  }
  void LongLength(uint64_t length);
  bool TryAsInteger(std::string_view text);
  bool TryCompressed(std::string_view text);

  Appender bytes_;
  size_t budget_;
  Compression compression_;
  size_t misses_ = 0;
};

}  // namespace keybell
