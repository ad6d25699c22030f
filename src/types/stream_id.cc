#include "types/stream_id.h"

#include <charconv>

#include "base/numbers.h"

namespace keybell {

StreamIdText::StreamIdText(StreamId id) {
  // WriteInteger touches no more than the longest number's digits.
  const auto write = [](char* to, uint64_t part) {
    return part <= INT64_MAX ? WriteInteger(to, static_cast<int64_t>(part))
                             : std::to_chars(to, to + kMaxDigits, part).ptr;
  };
  char* end = write(text_, id.time);
  *end++ = '-';
  size_ = write(end, id.sequence) - text_;
}

}  // namespace keybell
