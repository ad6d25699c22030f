#include "resp/reply.h"

#include <utility>

namespace keybell {

Replied Reply::Double(double value) {
  if (!resp3()) return Bulk(NumberText(value));
  char* to = output_->Reserve(kHeaderRoom);
  *to++ = ',';
  output_->Commit(CopyTo(WriteDouble(to, value), "\r\n"));
  return {};
}

Replied Reply::Boolean(bool value) {
  if (!resp3()) return Integer(value ? 1 : 0);
  return Encoded(value ? "#t\r\n" : "#f\r\n");
}

Replied Reply::Verbatim(std::string_view text) {
  if (!resp3()) return Bulk(text);
  constexpr std::string_view kFormat = "txt:";
  Header('=', kFormat.size() + text.size());
  Encoded(kFormat);
  Encoded(text);
  return Encoded("\r\n");
}

Replied Reply::Line(char marker, std::string_view text) {
  char* to = output_->Reserve(text.size() + 3);
  *to++ = marker;
  for (const char c : text) *to++ = c == '\r' || c == '\n' ? ' ' : c;
  output_->Commit(CopyTo(to, "\r\n"));
  return {};
}

Replied Reply::Bulk(SharedBlock block, std::string_view bytes) {
  Header('$', bytes.size());
  output_->Append(std::move(block), bytes);
  return Encoded("\r\n");
}

Replied Reply::LongBulk(std::string_view bytes) {
  Header('$', bytes.size());
  Encoded(bytes);
  return Encoded("\r\n");
}

}  // namespace keybell
