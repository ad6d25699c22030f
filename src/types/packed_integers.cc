#include "types/packed_integers.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace keybell {
namespace {

size_t WidthOf(int64_t number) {
  if (std::in_range<int16_t>(number)) return sizeof(int16_t);
  return std::in_range<int32_t>(number) ? sizeof(int32_t) : sizeof(int64_t);
}

int64_t Read(const char* at, size_t width) {
  if (width == sizeof(int16_t)) return Load<int16_t>(at);
  return width == sizeof(int32_t) ? Load<int32_t>(at) : Load<int64_t>(at);
}

void Write(char* to, size_t width, int64_t number) {
  if (width == sizeof(int16_t)) return Store<int16_t>(to, number);
  return width == sizeof(int32_t) ? Store<int32_t>(to, number) : Store(to, number);
}

}  // namespace

PackedIntegers::PackedIntegers(const Value& value) {
  const std::string_view bytes = value.packed();
  if (bytes.empty()) return;
  integers_ = bytes.data() + kHeaderSize;
  width_ = static_cast<uint8_t>(bytes[0]);
  size_ = (bytes.size() - kHeaderSize) >> std::countr_zero(width_);
}

int64_t PackedIntegers::At(size_t index) const { return Read(integers_ + index * width_, width_); }

std::vector<int64_t> PackedIntegers::All() const {
  std::vector<int64_t> numbers(size_);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = At(i);
  return numbers;
}

// The steps depend on the size alone, so that no branch is mispredicted.
size_t PackedIntegers::LowerBound(int64_t number) const {
  if (size_ == 0) return 0;
  size_t first = 0;
  for (size_t count = size_; count > 1; count -= count / 2) {
    first += At(first + count / 2 - 1) < number ? count / 2 : 0;
  }
  return first + (At(first) < number ? 1 : 0);
}

void PackedIntegers::Widen(Value& packed, size_t width) {
  const PackedIntegers old(packed);
  const size_t old_bytes = packed.packed().size();
  packed.Splice(old_bytes, 0, kHeaderSize + old.size_ * width - old_bytes);
  char* header = packed.packed_data();
  header[0] = static_cast<char>(width);
  header[1] = kMark;
  char* integers = header + kHeaderSize;
  for (size_t i = old.size_; i-- > 0;) {
    Write(integers + i * width, width, Read(integers + i * old.width_, old.width_));
  }
}

void PackedIntegers::Assign(Value& packed, std::span<const int64_t> numbers) {
  packed.Pack({});
  if (numbers.empty()) return;
  const size_t width = std::max(WidthOf(numbers.front()), WidthOf(numbers.back()));
  Widen(packed, width);
  char* integers = packed.Splice(kHeaderSize, 0, numbers.size() * width);
  for (size_t i = 0; i < numbers.size(); ++i) Write(integers + i * width, width, numbers[i]);
}

bool PackedIntegers::Add(Value& packed, int64_t number) {
  const PackedIntegers old(packed);
  const size_t index = old.LowerBound(number);
  if (old.IsAt(index, number)) return false;
  const size_t width = std::max(old.width_, WidthOf(number));
  if (width > old.width_) Widen(packed, width);
  Write(packed.Splice(kHeaderSize + index * width, 0, width), width, number);
  return true;
}

bool PackedIntegers::Erase(Value& packed, int64_t number) {
  const PackedIntegers old(packed);
  const size_t index = old.LowerBound(number);
  if (!old.IsAt(index, number)) return false;
  if (old.size_ == 1) {
    packed.Pack({});
  } else {
    packed.Splice(kHeaderSize + index * old.width_, old.width_, 0);
  }
  return true;
}

}  // namespace keybell
