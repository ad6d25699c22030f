#include "rdb/listpack_writer.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/numbers.h"

namespace keybell {

namespace {

constexpr size_t kHeaderSize = 6;

// The low bytes first. Returns `size`.
size_t Put(Appender& out, uint64_t bytes, size_t size) {
  char* const to = out.Reserve(sizeof(bytes));
  Store(to, bytes);
  out.Commit(to + size);
  return size;
}

}  // namespace

ListpackWriter::ListpackWriter(std::string& bytes)
    : buffer_(bytes), bytes_(bytes.assign(kHeaderSize, '\0')) {}

// An element ends in its own size, in digits of 7 bits. All but the first have the high bit set.
inline void ListpackWriter::EndElement(size_t size) {
  uint64_t trailer = 0;
  size_t digits = 1;
  for (; size >= 0x80; size >>= 7, ++digits) trailer = trailer << 8 | 0x80 | (size & 0x7f);
  Put(bytes_, trailer << 8 | size, digits);
  ++count_;
}

void ListpackWriter::Add(std::string_view element) {
  if (const auto number = ParseInteger(element)) return AddNumber(*number);
  const size_t size = element.size();
  const size_t head = size < 64     ? Put(bytes_, 0x80 | size, 1)
                      : size < 4096 ? Put(bytes_, 0xe0 | size >> 8 | (size & 0xff) << 8, 2)
                                    : Put(bytes_, 0xf0 | size << 8, 5);
  bytes_.Append(element);
  EndElement(head + size);
}

void ListpackWriter::AddNumber(int64_t number) {
  const auto fits = [number](int bits) {
    return number >= -(int64_t{1} << (bits - 1)) && number < int64_t{1} << (bits - 1);
  };
  if (number >= 0 && number < 128) return EndElement(Put(bytes_, number, 1));
  if (fits(13))
    return EndElement(Put(bytes_, 0xc0 | (number >> 8 & 0x1f) | (number & 0xff) << 8, 2));
  int size = 2;
  while (size <= 4 && !fits(8 * size)) ++size;
  Put(bytes_, 0xf1 + size - 2, 1);
  EndElement(1 + Put(bytes_, number, size <= 4 ? size : 8));
}

std::string_view ListpackWriter::Finish() {
  Put(bytes_, 0xff, 1);
  bytes_.Trim();
  Store(buffer_.data(), static_cast<uint32_t>(buffer_.size()));
  Store(buffer_.data() + 4, static_cast<uint16_t>(std::min<size_t>(count_, UINT16_MAX)));
  return buffer_;
}

}  // namespace keybell
