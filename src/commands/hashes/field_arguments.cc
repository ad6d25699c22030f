#include "commands/hashes/field_arguments.h"

#include <algorithm>

#include "commands/effects.h"
#include "types/field_deadline.h"

namespace keybell {

Result<Args> ToFieldList(const Call& call) {
  // Valkey takes any word there, and logs it.
  if (!EqualsIgnoringCase(call.args[2], "fields") && !IsReplayed(call)) {
    return Error("ERR Mandatory argument FIELDS is missing or not at the right position");
  }
  KB_TRY(const size_t count, ToIntegerIn(call.args[3], 1, INT64_MAX,
                                         "ERR Number of fields must be a positive integer"));
  if (count != call.args.size() - 4) {
    return Error("ERR The `numfields` parameter must match the number of arguments");
  }
  return call.args_from(4);
}

bool FieldsClause::Accept(ArgReader& reader) {
  if (!reader.Accept("fields")) return false;
  if (!arguments_.empty()) reader.Fail("ERR FIELDS keyword specified multiple times");
  if (reader.rest().size() < 2 && !syntax_.cut_short.empty()) reader.Fail(syntax_.cut_short);
  if (!reader.more()) reader.Fail(WrongArity(call_.command.name));
  const size_t count =
      syntax_.width * reader.Take(ToIntegerIn(reader.Next(), 1, INT32_MAX, syntax_.bad_count));
  if (count > reader.rest().size()) reader.Fail("ERR wrong number of arguments");
  arguments_ = reader.Next(count);
  return true;
}

Result<Args> FieldsClause::Finish(ArgReader& reader) const {
  if (reader.more()) return Error("ERR unknown argument: {}", reader.Next());
  KB_TRY(reader.Finish());
  if (arguments_.empty()) return Error("ERR missing FIELDS argument");
  return arguments_;
}

Result<int64_t> ToFieldDeadline(const Call& call, std::string_view number, DeadlineForm form) {
  KB_TRY(const int64_t count, ToInteger(number));
  if (count < 0) return Error("ERR invalid expire time, must be >= 0");
  KB_TRY(const int64_t deadline, ToDeadline(call, number, form, 0));
  if (deadline <= kLastFieldDeadline) return deadline;
  if (IsReplayed(call)) return std::min(deadline, kLatestStoredFieldDeadline);
  return Error("ERR invalid expire time in '{}' command", call.command.name);
}

}  // namespace keybell
