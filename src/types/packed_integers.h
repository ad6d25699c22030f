#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "types/value.h"

namespace keybell {

// Distinct integers in ascending order, all as wide as the widest needs:
//
//   width     1 byte: 2, 4 or 8
//   mark      1 byte, which no count of PackedRecords has in this place
//   integers
//
// An instance reads such bytes, and the static functions edit them. No bytes are no integers.
class PackedIntegers {
 public:
  static bool IsFormOf(const Value& value) {
    return !value.boxed() && (value.packed().empty() || value.packed()[1] == kMark);
  }

  explicit PackedIntegers(const Value& value);

  size_t size() const { return size_; }
  size_t width() const { return width_; }
  std::string_view bytes() const { return {integers_, size_ * width_}; }
  int64_t At(size_t index) const;
  bool Contains(int64_t number) const { return IsAt(LowerBound(number), number); }
  std::vector<int64_t> All() const;

  // `numbers` must be distinct and ascending.
  static void Assign(Value& packed, std::span<const int64_t> numbers);
  // These return whether anything changed.
  static bool Add(Value& packed, int64_t number);
  static bool Erase(Value& packed, int64_t number);

 private:
  static constexpr char kMark = '\xff';
  static constexpr size_t kHeaderSize = 2;

  size_t LowerBound(int64_t number) const;
  bool IsAt(size_t index, int64_t number) const { return index < size_ && At(index) == number; }
  static void Widen(Value& packed, size_t width);

  const char* integers_ = nullptr;
  size_t width_ = 0;
  size_t size_ = 0;
};

}  // namespace keybell
