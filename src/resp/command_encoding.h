#pragma once

#include <cstddef>
#include <string_view>

#include "resp/input_buffer.h"
#include "resp/reply.h"
#include "resp/request_parser.h"

namespace keybell {

// Appends a command as a client would send it.
inline void Encode(InputBuffer& out, Args words) {
  size_t room = Reply::kHeaderRoom;
  for (const std::string_view word : words) room += Reply::BulkRoom(word.size());
  char* const start = out.Reserve(room);
  char* to = Reply::WriteHeader(start, '*', words.size());
  for (const std::string_view word : words) to = Reply::WriteBulk(to, word);
  out.Commit(to - start);
}

}  // namespace keybell
