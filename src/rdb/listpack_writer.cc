#include "rdb/listpack_writer.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/numbers.h"

namespace keybell {

size_t ListpackTrailerSize(size_t element_size) {
  if (element_size < 128) return 1;
  // The format widens one short of each further power of 128.
  size_t size = 2;
  while (size < 5 && element_size >= (size_t{1} << (7 * size)) - 1) ++size;
  return size;
}

// The low bytes first.
void ListpackWriter::Put(uint64_t bytes, size_t size) {
  for (; size > 0; --size, bytes >>= 8) bytes_.push_back(static_cast<char>(bytes));
}

void ListpackWriter::EndElement(size_t start) {
  const size_t size = bytes_.size() - start;
  const size_t digits = ListpackTrailerSize(size);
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
