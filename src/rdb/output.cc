#include "rdb/output.h"

#include <lzf.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/bytes.h"
#include "base/numbers.h"

namespace keybell {
namespace {

constexpr size_t kShortString = 4 * kKiB;
// The longer prefix takes about this much.
constexpr size_t kMinSaving = 4;

// Gives the compressed size, or 0 if that is no saving. `to` has room for the text.
size_t Compress(std::string_view text, char* to) {
  return lzf_compress(text.data(), text.size(), to, text.size() - kMinSaving);
}

// After a run of short strings that would not shrink, only a few are tried until one does.
bool ShouldTry(size_t& misses, size_t patience) {
  constexpr size_t kOneIn = 32;
  ++misses;
  return misses <= patience || misses % kOneIn == 0;
}

}  // namespace

void RdbOutput::LongLength(uint64_t length) {
  if (length < uint64_t{kLength14} << 8) {
    Byte(kLength14 | length >> 8);
    Byte(length);
  } else if (length <= UINT32_MAX) {
    Byte(kLength32);
    Fixed(__builtin_bswap32(length));
  } else {
    Byte(kLength64);
    Fixed(__builtin_bswap64(length));
  }
}

bool RdbOutput::TryAsInteger(std::string_view text) {
  const auto number = ParseInteger(text);
  if (!number || !std::in_range<int32_t>(*number)) return false;
  if (std::in_range<int8_t>(*number)) {
    Byte(kTextOfInt8);
    Byte(*number);
  } else if (std::in_range<int16_t>(*number)) {
    Byte(kTextOfInt16);
    Fixed(static_cast<int16_t>(*number));
  } else {
    Byte(kTextOfInt32);
    Fixed(static_cast<int32_t>(*number));
  }
  return true;
}

bool RdbOutput::TryCompressed(std::string_view text) {
  thread_local size_t misses_in_files = 0;
  thread_local const auto room = std::make_unique_for_overwrite<char[]>(kMaxCompressed);

  const bool in_file = compression_ == Compression::kAdaptive;
  size_t& misses = in_file ? misses_in_files : misses_;
  if (text.size() > kShortString) {
    if (Compress(text.substr(text.size() / 2, kKiB), room.get()) == 0) return false;
  } else if (!ShouldTry(misses, in_file ? 32 : 4)) {
    return false;
  }
  const size_t size = Compress(text, room.get());
  if (size == 0) return false;
  misses = 0;
  Byte(kCompressedText);
  Length(size);
  Length(text.size());
  Raw({room.get(), size});
  return true;
}

void RdbOutput::Encode(std::string_view text) {
  if (text.size() <= kMaxInt32Digits && TryAsInteger(text)) return;
  if (text.size() >= kMinCompressed && text.size() <= kMaxCompressed &&
      compression_ != Compression::kOff && TryCompressed(text)) {
    return;
  }
  Plain(text);
}

bool RdbOutput::StringFrom(std::string_view text, size_t& offset) {
  if (text.size() <= kMaxCompressed) {
    String(text);
    return true;
  }
  // At least a byte, so that the offset tells whether the length has been written.
  const std::string_view slice = text.substr(offset, std::max<size_t>(room(), 1));
  if (offset == 0) Length(text.size());
  Raw(slice);
  offset += slice.size();
  return offset == text.size();
}

}  // namespace keybell
