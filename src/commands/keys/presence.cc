#include "commands/keys/commands.h"
#include "engine/call.h"

namespace keybell {
namespace {

// DEL key [key ...]
Status Delete(Call& call) {
  int64_t deleted = 0;
  for (const std::string_view name : call.args_from(1)) {
    if (KeyHandle key = call.db.Open(name)) {
      key.Delete();
      ++deleted;
    }
  }
  return call.reply.Integer(deleted);
}

// EXISTS key [key ...]
Status Exists(Call& call) {
  int64_t found = 0;
  for (const std::string_view key : call.args_from(1)) found += call.db.Inspect(key) ? 1 : 0;
  return call.reply.Integer(found);
}

// TOUCH key [key ...]
Status Touch(Call& call) {
  int64_t found = 0;
  for (const std::string_view key : call.args_from(1)) found += call.db.Find(key) ? 1 : 0;
  return call.reply.Integer(found);
}

// TYPE key
Status TypeOf(Call& call) {
  const Entry* entry = call.db.Inspect(call.key());
  return call.reply.Simple(entry != nullptr ? NameOf(entry->type()) : "none");
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"del", Delete, -2, kWrite | kBrief, {Keys(1, -1, kRM | kDelete)}, {Event::kDel},
     "Deletes keys."},
    {"unlink", Delete, -2, kWrite | kFast, {Keys(1, -1, kRM | kDelete)}, {Event::kDel},
     "Deletes keys, as DEL does."},
    {"exists", Exists, -2, kReadOnly | kFast, {Keys(1, -1, kRO)}, {},
     "Counts the given keys that exist."},
    {"touch", Touch, -2, kReadOnly | kFast, {Keys(1, -1, kRO)}, {},
     "Marks keys as just used."},
    {"type", TypeOf, 2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Names the type of a key's value."},
};
// clang-format on

}  // namespace

void AddPresenceCommands(CommandTable& table) { table.Add(Group::kGeneric, kRows); }

}  // namespace keybell
