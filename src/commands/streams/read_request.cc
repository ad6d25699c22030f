#include "commands/streams/read_request.h"

namespace keybell {

Result<ReadRequest> ToReadRequest(const Call& call, bool for_group) {
  ArgReader reader(call.args_from(1));
  const auto accept_group_option = [&](std::string_view option, size_t values) {
    if (!reader.Accept(option, values)) return false;
    if (!for_group) {
      reader.Fail(Error(
          "ERR The {} option is only supported by XREADGROUP. You called XREAD instead.", option));
    }
    return true;
  };

  ReadRequest request;
  bool has_group = false;
  Args streams;
  while (reader.more()) {
    if (reader.Accept("streams", 1)) {
      streams = reader.Next(reader.rest().size());
    } else if (reader.Accept("count", 1)) {
      const int64_t count = reader.Integer();
      request.count = count > 0 ? count : SIZE_MAX;
    } else if (reader.Accept("block", 1)) {
      request.timeout = reader.Take(ToMillisTimeout(reader.Next(), call.now()));
    } else if (accept_group_option("GROUP", 2)) {
      has_group = true;
      request.group = reader.Next();
      request.consumer = reader.Next();
    } else if (accept_group_option("NOACK", 0)) {
      request.needs_ack = false;
    } else if (accept_group_option("CLAIM", 1)) {
      request.claim_after = reader.Integer("ERR min-idle-time is not an integer or out of range");
      if (*request.claim_after < 0) reader.Fail("ERR min-idle-time must be a positive integer");
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  if (streams.empty()) return Error(kSyntaxError);
  if (streams.size() % 2 != 0) {
    return Error(
        "ERR Unbalanced '{}' list of streams: for each stream key an {} must be specified.",
        call.command.name, for_group ? "ID or '>'" : "ID, '+', or '$'");
  }
  if (for_group && !has_group) return Error("ERR Missing GROUP option for XREADGROUP");
  request.keys = streams.first(streams.size() / 2);
  request.ids = streams.last(streams.size() / 2);
  return request;
}

}  // namespace keybell
