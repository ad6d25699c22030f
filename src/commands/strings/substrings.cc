#include "commands/index_range.h"
#include "commands/string_growth.h"
#include "commands/strings/commands.h"
#include "commands/strings/whole_strings.h"
#include "engine/call.h"
#include "types/string.h"

namespace keybell {
namespace {

Status WriteAt(Call& call, Handle<String>& string, size_t offset, std::string_view bytes,
               Event event) {
  if (offset + bytes.size() > call.max_string_size()) {
    return Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
  }
  KB_TRY(CheckRoomToGrow(call, string->size(), offset + bytes.size()));
  string->Write(offset, bytes);
  string.Commit(event);
  return call.reply.Integer(string->size());
}

// STRLEN key
Status Length(Call& call) {
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  return call.reply.Integer(string ? string->size() : 0);
}

// APPEND key value
Status Append(Call& call) {
  if (const std::string_view bytes = call.args[2];
      bytes.size() >= InputBuffer::kSmallestDiverted && bytes.size() <= call.max_string_size()) {
    // A new key can take over the argument's block.
    if (KeyHandle key = call.db.Open(call.key()); !key) {
      PutArgument(call, key, bytes);
      key.Commit(Event::kAppend);
      return call.reply.Integer(bytes.size());
    }
  }
  KB_TRY(auto string, call.db.EditOrCreate<String>(call.key()));
  return WriteAt(call, string, string->size(), call.args[2], Event::kAppend);
}

// SETRANGE key offset value
Status SetRange(Call& call) {
  KB_TRY(const int64_t offset, ToInteger(call.args[2]));
  if (offset < 0) return Error("ERR offset is out of range");
  KB_TRY(auto string, call.db.EditOrCreate<String>(call.key()));
  if (call.args[3].empty()) return call.reply.Integer(string->size());
  return WriteAt(call, string, offset, call.args[3], Event::kSetrange);
}

// GETRANGE key start end
Status GetRange(Call& call) {
  KB_TRY(const int64_t start, ToInteger(call.args[2]));
  KB_TRY(const int64_t end, ToInteger(call.args[3]));
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  if (!string || (start < 0 && start > end)) return call.reply.Bulk("");
  const std::string_view bytes = string->view();
  // Unlike in a list, an end before the beginning stands for the first byte.
  const IndexRange range = ClampRange(start, std::max(end, -std::ssize(bytes)), bytes.size());
  return call.reply.Bulk(bytes.substr(range.first, range.count));
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"strlen", Length, 2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Counts the bytes of a string."},
    {"append", Append, 3, kWrite | kDenyOom | kFast, {Key(1, kRW | kInsert)}, {Event::kAppend},
     "Adds to the end of a string."},
    {"setrange", SetRange, 4, kWrite | kDenyOom, {Key(1, kRW | kUpdate)}, {Event::kSetrange},
     "Writes into a string at an offset, padding it with zeros."},
    {"getrange", GetRange, 4, kReadOnly | kBrief, {Key(1, kRO | kAccess)}, {},
     "Gives a part of a string."},
    {"substr", GetRange, 4, kReadOnly | kBrief, {Key(1, kRO | kAccess)}, {},
     "Gives a part of a string, as GETRANGE does."},
};
// clang-format on

}  // namespace

void AddSubstringCommands(CommandTable& table) { table.Add(Group::kString, kRows); }

}  // namespace keybell
