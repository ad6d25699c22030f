#pragma once

#include <cstddef>
#include <string_view>

#include "http/encodings.h"
#include "types/stream_block.h"

namespace keybell::http {

// Bytes that are not UTF-8 are written as {"base64":"..."}, or for a name as "base64:...".
void AppendJsonName(Buffer& out, std::string_view bytes);
void AppendJsonValue(Buffer& out, std::string_view bytes);

// Writes records as JSON objects, a large one in pieces.
class RecordJson {
 public:
  // Stops once `out` has about `enough` bytes. Unless it returns true, the next call must be given
  // the same record.
  bool Write(const StreamRecord& record, Buffer& out, size_t enough);

 private:
  bool WriteString(std::string_view bytes, Buffer& out, size_t enough);

  // Where it goes on: names and values are counted alike.
  size_t string_ = 0;
  size_t offset_ = 0;
  bool as_base64_ = false;
};

}  // namespace keybell::http
