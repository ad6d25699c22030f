#include "types/stream_id.h"

#include <charconv>

namespace keybell {

StreamIdText::StreamIdText(StreamId id) {
  char* end = std::to_chars(text_, text_ + kMaxDigits, id.time).ptr;
  *end++ = '-';
  size_ = std::to_chars(end, end + kMaxDigits, id.sequence).ptr - text_;
}

}  // namespace keybell
