#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/varint.h"

namespace keybell {

// Of a list: the front is the left, where index 0 is.
enum class End : bool { kFront, kBack };

// Elements of a list, side by side. Each is its size, its bytes, and the size once more with its
// bytes in reverse, so that a run can be read from either end. Taking shortens only this view.
struct ListRun {
  static constexpr size_t SizeFor(std::string_view element) {
    if (element.size() < 0x80) [[likely]] {
      return element.size() + 2;
    }
    return element.size() + 2 * VarintSize(element.size());
  }
  static void Write(char* to, std::string_view element) {
    char* back = to + SizeFor(element);
    size_t size = element.size();
    for (; size >= 0x80; size >>= 7) *to++ = *--back = static_cast<char>(size | 0x80);
    *to++ = *--back = static_cast<char>(size);
    CopyTo(to, element);
  }

  size_t size() const { return end - begin; }
  std::string_view bytes() const { return {begin, size()}; }

  std::string_view Take(End from) {
    --count;
    return from == End::kFront ? TakeFront() : TakeBack();
  }
  void Skip(End from, size_t elements) {
    for (; elements > 0; --elements) Take(from);
  }
  // Where element `index` begins, which may be the one after the last.
  size_t OffsetOf(size_t index) const {
    ListRun rest = *this;
    if (index <= count / 2) {
      rest.Skip(End::kFront, index);
      return rest.begin - begin;
    }
    rest.Skip(End::kBack, count - index);
    return rest.size();
  }
  // The bytes that the element at `offset` takes up.
  size_t SizeAt(size_t offset) const {
    const char* at = begin + offset;
    return SizeFor(ReadPacked(at));
  }

  // Removes the `limit` matches that are nearest to `from`. The caller must own the bytes, because
  // this moves the other elements towards that end.
  void Remove(std::string_view element, End from, size_t limit);

  const char* begin = nullptr;
  const char* end = nullptr;
  size_t count = 0;

 private:
  std::string_view TakeFront() {
    const char* const start = begin;
    const std::string_view element = ReadPacked(begin);
    begin += element.data() - start;
    return element;
  }
  std::string_view TakeBack() {
    const char* at = end;
    size_t size = 0;
    for (int shift = 0;; shift += 7) {
      const size_t byte = static_cast<uint8_t>(*--at);
      size |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    end = at - size - (end - at);
    return {at - size, size};
  }
};

}  // namespace keybell
