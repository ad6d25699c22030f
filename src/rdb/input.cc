#include "rdb/input.h"

#include <lzf.h>

#include <algorithm>

#include "base/memory.h"

namespace keybell {

constexpr std::string_view kTooLong = "a string is too long";

void RdbInput::Fail(std::string_view cause) {
  if (ok()) cause_ = cause;
}

void RdbInput::Refuse(std::string_view cause) {
  if (ok()) refused_ = true;
  Fail(cause);
}

std::string_view RdbInput::CutShort() {
  Fail("the data ends too soon");
  return {};
}

bool RdbInput::Await(size_t size) {
  return ok() && size <= bytes_.remaining() && bytes_.Peek(size).size() >= size;
}

uint64_t RdbInput::LengthAfter(uint8_t prefix) {
  if (prefix < kLength14) return prefix;
  if (prefix < kLength32) return (prefix - kLength14) << 8 | Byte();
  if (prefix == kLength32) return __builtin_bswap32(Fixed<uint32_t>());
  if (prefix == kLength64) return __builtin_bswap64(Fixed<uint64_t>());
  Fail("a length is malformed");
  return 0;
}

size_t RdbInput::Count() {
  const uint64_t count = Length();
  if (count > bytes_.remaining()) CutShort();
  return ok() ? count : 0;
}

std::string_view RdbInput::StringAfter(uint8_t prefix, size_t max_size) {
  switch (prefix) {
    case kTextOfInt8:
      return TextOf(Fixed<int8_t>());
    case kTextOfInt16:
      return TextOf(Fixed<int16_t>());
    case kTextOfInt32:
      return TextOf(Fixed<int32_t>());
    case kCompressedText:
      return Decompress(max_size);
    default:
      const uint64_t size = LengthAfter(prefix);
      Require(size <= max_size, kTooLong);
      return Raw(size);
  }
}

std::span<std::string_view> RdbInput::PlainStrings(std::span<std::string_view> views,
                                                   size_t width) {
  const std::string_view ahead = ok() ? bytes_.Peek(0) : std::string_view();
  size_t count = 0;
  for (size_t at = 0; count < views.size() && at + 1 < ahead.size(); ++count) {
    size_t size = static_cast<uint8_t>(ahead[at++]);
    if (size >= kLength32) [[unlikely]] {
      if (size != kLength32 || ahead.size() - at < sizeof(uint32_t)) break;
      size = __builtin_bswap32(Load<uint32_t>(ahead.data() + at));
      at += sizeof(uint32_t);
    } else if (size >= kLength14) {
      size = (size - kLength14) << 8 | static_cast<uint8_t>(ahead[at++]);
    }
    if (size > ahead.size() - at) break;
    views[count] = {ahead.data() + at, size};
    at += size;
  }
  count -= count % width;
  if (count > 0) bytes_.Skip(views[count - 1].end() - ahead.begin());
  return views.first(count);
}

std::string_view RdbInput::TextOf(int64_t number) {
  return {digits_, ok() ? WriteInteger(digits_, number) : digits_};
}

std::string_view RdbInput::Decompress(size_t max_size) {
  // LZF's longest match is 264 bytes, and takes 3.
  constexpr size_t kMaxRatio = 88;
  constexpr std::string_view kDamaged = "a compressed string is damaged";

  const uint64_t packed_size = Length();
  const uint64_t size = Length();
  Require(std::max(size, packed_size) <= std::min<size_t>(max_size, UINT32_MAX), kTooLong);
  const std::string_view packed = Raw(packed_size);
  if (!Require(size > 0 && size <= packed.size() * kMaxRatio, kDamaged) || !MayExpand(size)) {
    return {};
  }
  if (size > room_size_) {
    room_ = std::make_unique_for_overwrite<char[]>(size);
    room_size_ = size;
  }
  const size_t made = lzf_decompress(packed.data(), packed.size(), room_.get(), size);
  return Require(made == size, kDamaged) ? std::string_view(room_.get(), size) : std::string_view();
}

void RdbInput::CheckMemory() {
  // The bytes are copied on their way into a value.
  if (AvailableMemory() / 2 < expanded_) Refuse("the value expands beyond the memory that is free");
  expanded_ = 0;
}

}  // namespace keybell
