#include <optional>

#include "commands/hashes/commands.h"
#include "commands/hashes/deadline_change.h"
#include "commands/hashes/field_arguments.h"
#include "commands/hashes/field_effects.h"
#include "engine/call.h"
#include "types/hash.h"

namespace keybell {
namespace {

constexpr std::string_view kInvalidCount = "ERR invalid number of fields";
constexpr FieldsClause::Syntax kNames = {1, kInvalidCount};
constexpr FieldsClause::Syntax kPairs = {2, kInvalidCount};

// EX, PX, EXAT or PXAT with a number, or else the one word that a command has in their place.
class FieldDeadlineOption {
 public:
  FieldDeadlineOption(const Call& call, std::string_view word) : call_(call), word_(word) {}

  bool given() const { return given_; }
  // kNever unless a number was given.
  int64_t deadline() const { return deadline_; }

  // Reads the option, if that is next.
  bool Accept(ArgReader& reader) {
    const std::optional<DeadlineForm> form = AcceptDeadlineForm(reader, 0);
    if (!form && !reader.Accept(word_)) return false;
    if (std::exchange(given_, true)) {
      reader.Fail(Error("ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified",
                        ToUpper(word_)));
    }
    if (form && !reader.more()) reader.Fail("ERR missing expire time");
    if (form) deadline_ = reader.Take(ToFieldDeadline(call_, reader.Next(), *form));
    return true;
  }

 private:
  const Call& call_;
  std::string_view word_;
  bool given_ = false;
  int64_t deadline_ = kNever;
};

// HGETEX key [EX seconds | PX ms | EXAT time | PXAT time | PERSIST]
//   FIELDS numfields field [field ...]
Status GetWithDeadline(Call& call) {
  KB_TRY(auto hash, call.db.Edit<Hash>(call.key()));
  ArgReader reader(call.args_from(2));
  FieldsClause fields(call, kNames);
  FieldDeadlineOption option(call, "persist");
  while (fields.Accept(reader) || option.Accept(reader)) {
  }
  KB_TRY(const Args names, fields.Finish(reader));

  DeadlineChange change(call, hash, option.deadline());
  call.reply.Array(names.size());
  for (const std::string_view name : names) {
    const auto field = hash->Find(name);
    call.reply.BulkOrNull(field ? std::optional(field->value) : std::nullopt);
    if (field && option.given()) change.Apply(name, *field);
  }
  change.Commit();
  return Ok();
}

// FNX or FXX: whether all the fields must be there, or none.
bool AcceptPresence(ArgReader& reader, std::optional<bool>& must_be_there) {
  const bool present = reader.Accept("fxx");
  if (!present && !reader.Accept("fnx")) return false;
  if (must_be_there) reader.Fail("ERR Only one of FXX or FNX arguments can be specified");
  must_be_there = present;
  return true;
}

// HSETEX key [FNX | FXX] [EX seconds | PX ms | EXAT time | PXAT time | KEEPTTL]
//   FIELDS numfields field value [field value ...]
Status SetWithDeadline(Call& call) {
  ArgReader reader(call.args_from(2));
  FieldsClause fields(call, kPairs);
  FieldDeadlineOption option(call, "keepttl");
  std::optional<bool> must_be_there;
  while (fields.Accept(reader) || option.Accept(reader) || AcceptPresence(reader, must_be_there)) {
  }
  KB_TRY(const Args pairs, fields.Finish(reader));

  KB_TRY(auto hash, call.db.Edit<Hash>(call.key()));
  for (size_t i = 0; must_be_there && i < pairs.size(); i += 2) {
    if (hash->Find(pairs[i]).has_value() != *must_be_there) return call.reply.Integer(0);
  }
  if (!hash) hash.Create();
  const int64_t deadline = option.deadline();
  const bool keeps_deadlines = option.given() && deadline == kNever;
  const bool is_past = call.db.HasPassed(deadline);
  if (keeps_deadlines) {
    for (size_t i = 0; i < pairs.size(); i += 2) {
      const int64_t kept = hash->Find(pairs[i]).value_or(Field()).deadline;
      hash->Put({pairs[i], pairs[i + 1], kept});
      LogFields(call, pairs.subspan(i, 2), kept);
    }
  } else {
    hash->PutAll(pairs, is_past ? kNever : deadline);
    if (!is_past) LogFields(call, pairs, deadline);
  }
  for (size_t i = 0; i < pairs.size(); i += 2) hash.Touched(pairs[i]);
  hash.Commit(Event::kHset);
  if (deadline == kNever) return call.reply.Integer(1);

  for (size_t i = 0; i < pairs.size(); i += 2) {
    if (is_past && hash->Erase(pairs[i])) call.LogAs({"HDEL", call.key(), pairs[i]});
    hash.Touched(pairs[i]);
  }
  hash.Commit(is_past ? Event::kHdel : Event::kHexpire, {.deadline = deadline});
  return call.reply.Integer(1);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"hgetex", GetWithDeadline, -5, kWrite | kFast, {Key(1, kRW | kAccess | kUpdate)},
     {Event::kHexpire, Event::kHpersist, Event::kHdel, Event::kDel},
     "Gives the values of fields, and can change their deadlines.", 6},
    {"hsetex", SetWithDeadline, -6, kWrite | kDenyOom | kFast, {Key(1, kRW | kUpdate)},
     {Event::kHset, Event::kHexpire, Event::kHdel, Event::kDel},
     "Sets fields with a deadline, or on a condition.", 6},
};
// clang-format on

}  // namespace

void AddTimedFieldCommands(CommandTable& table) { table.Add(Group::kHash, kRows); }

}  // namespace keybell
