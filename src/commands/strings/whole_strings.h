#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/shared_block.h"
#include "engine/call.h"
#include "engine/client.h"
#include "types/string.h"

namespace keybell {

// Whole strings on their way between keys and connections. Large ones are not copied.

inline Replied ReplyWithString(Reply reply, const String& string) {
  const std::string_view bytes = string.view();
  if (bytes.size() < SharedBlock::kSmallest) [[likely]] {
    return reply.Bulk(bytes);
  }
  return reply.Bulk(string.Share(), bytes);
}

inline void PutArgument(const Call& call, KeyHandle& key, std::string_view argument,
                        int64_t deadline = kNever) {
  if (argument.size() >= InputBuffer::kSmallestDiverted) [[unlikely]] {
    if (SharedBlock block = call.HandOver(argument)) {
      return key.Put(String::Adopt(std::move(block), argument.size()), deadline);
    }
  }
  key.Put(argument, deadline);
}

}  // namespace keybell
