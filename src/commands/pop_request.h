#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/call.h"

namespace keybell {

// The arguments of LMPOP and ZMPOP: numkeys key [key ...] END [COUNT count]
struct PopRequest {
  Args keys;
  bool from_front = true;
  int64_t count = 1;
};

// `front` and `back` are the two words for END.
inline Result<PopRequest> ToPopRequest(Args args, std::string_view front, std::string_view back) {
  ArgReader reader(args);
  PopRequest request;
  request.keys = reader.Next(reader.Take(
      ToIntegerIn(reader.Next(), 1, INT64_MAX, "ERR numkeys should be greater than 0")));
  request.from_front = reader.Accept(front);
  if (!request.from_front && !reader.Accept(back)) reader.Fail();
  if (reader.Accept("count", 1)) {
    request.count =
        reader.Take(ToIntegerIn(reader.Next(), 1, INT64_MAX, "ERR count should be greater than 0"));
  }
  KB_TRY(reader.Finish());
  return request;
}

// Gives `serve` the first of the keys that exists, with a handle to its value. If none does, it
// waits for one or replies null.
template <typename T, typename Serve>
Status ServeFirst(Call& call, Args keys, std::optional<int64_t> timeout, const Serve& serve) {
  for (const std::string_view key : keys) {
    KB_TRY(auto value, call.db.Edit<T>(key));
    if (value) return serve(key, value);
  }
  if (!timeout || !call.may_block()) return call.reply.NullArray();
  return call.Block({keys, T::kType, *timeout});
}

}  // namespace keybell
