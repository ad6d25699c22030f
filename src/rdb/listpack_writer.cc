#include "rdb/listpack_writer.h"

#include <algorithm>
#include <bit>

#include "base/bytes.h"
#include "base/numbers.h"

namespace keybell {

constexpr size_t kHeaderSize = 6;

ListpackWriter::ListpackWriter(std::string& bytes) : bytes_(bytes) {
  bytes_.assign(kHeaderSize, '\0');
}

// The low bytes first.
void ListpackWriter::Put(uint64_t bytes, size_t size) {
  for (; size > 0; --size, bytes >>= 8) bytes_.push_back(static_cast<char>(bytes));
}

// An element ends in its own size, in digits of 7 bits. All but the first have the high bit set.
void ListpackWriter::EndElement(size_t start) {
  const size_t size = bytes_.size() - start;
  const size_t digits = (std::bit_width(size) + 6) / 7;
  for (size_t i = 1; i <= digits; ++i) {
    Put((size >> (7 * (digits - i)) & 0x7f) | (i > 1 ? 0x80 : 0), 1);
  }
  ++count_;
}

void ListpackWriter::Add(std::string_view element) {
  if (const auto number = ParseInteger(element)) return AddNumber(*number);
  const size_t start = bytes_.size();
  const size_t size = element.size();
  if (size < 64) {
    Put(0x80 | size, 1);
  } else if (size < 4096) {
    Put(0xe0 | size >> 8, 1);
    Put(size, 1);
  } else {
    Put(0xf0, 1);
    Put(size, 4);
  }
  bytes_.append(element);
  EndElement(start);
}

void ListpackWriter::AddNumber(int64_t number) {
  const auto fits = [number](int bits) {
    return number >= -(int64_t{1} << (bits - 1)) && number < int64_t{1} << (bits - 1);
  };
  const size_t start = bytes_.size();
  if (number >= 0 && number < 128) {
    Put(number, 1);
  } else if (fits(13)) {
    Put(0xc0 | (number >> 8 & 0x1f), 1);
    Put(number, 1);
  } else {
    int size = 2;
    while (size <= 4 && !fits(8 * size)) ++size;
    Put(0xf1 + size - 2, 1);
    Put(number, size <= 4 ? size : 8);
  }
  EndElement(start);
}

std::string_view ListpackWriter::Finish() {
  Put(0xff, 1);
  Store(bytes_.data(), static_cast<uint32_t>(bytes_.size()));
  Store(bytes_.data() + 4, static_cast<uint16_t>(std::min<size_t>(count_, UINT16_MAX)));
  return bytes_;
}

}  // namespace keybell
