#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/call.h"

namespace keybell {

// The arguments of a command that pops from the first of several keys that exists.
struct PopRequest {
  Args keys;
  std::optional<int64_t> timeout;
  bool from_front = true;
  std::optional<int64_t> count;
};

// key [key ...] timeout
inline Result<PopRequest> ToBlockingPopRequest(const Call& call, bool from_front) {
  KB_TRY(const int64_t timeout, ToTimeout(call.args.back(), call.now()));
  return PopRequest{call.args.subspan(1, call.args.size() - 2), timeout, from_front};
}

// numkeys key [key ...] END [COUNT count], after a time-out if the command blocks. `front` and
// `back` are the two words for END.
inline Result<PopRequest> ToMultiPopRequest(const Call& call, std::string_view front,
                                            std::string_view back) {
  const bool blocks = call.command.Has(kBlocking);
  ArgReader reader(call.args_from(blocks ? 2 : 1));
  PopRequest request{.count = 1};
  request.keys = reader.Next(reader.Take(
      ToIntegerIn(reader.Next(), 1, INT64_MAX, "ERR numkeys should be greater than 0")));
  request.from_front = reader.Accept(front);
  if (!request.from_front && !reader.Accept(back)) reader.Fail();
  if (reader.Accept("count", 1)) {
    request.count =
        reader.Take(ToIntegerIn(reader.Next(), 1, INT64_MAX, "ERR count should be greater than 0"));
  }
  KB_TRY(reader.Finish());
  if (blocks) {
    KB_TRY(request.timeout, ToTimeout(call.args[1], call.now()));
  }
  return request;
}

// Gives `serve` the first of the keys that exists, with a handle to its value. If none does, it
// waits for one or replies null.
template <typename T, typename Serve>
Status ServeFirst(Call& call, const PopRequest& request, const Serve& serve) {
  for (const std::string_view key : request.keys) {
    KB_TRY(auto value, call.db.Edit<T>(key));
    if (value) return serve(key, value);
  }
  if (!request.timeout || !call.may_block()) return call.reply.NullArray();
  return call.Block({request.keys, T::kType, *request.timeout});
}

}  // namespace keybell
