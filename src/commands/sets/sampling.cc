#include "commands/effects.h"
#include "commands/pick_elements.h"
#include "commands/sets/commands.h"
#include "engine/call.h"
#include "types/set.h"

namespace keybell {
namespace {

void PopAtRandom(Call& call, Set& set, size_t count) {
  ItemsEffect removals(call, {"SREM", call.key()});
  for (size_t i = 0; i < count; ++i) {
    const Set::Element member = set.Sample(call.random());
    call.reply.Bulk(member);
    removals.Add({member});
    set.Erase(member);
  }
  removals.Finish();
}

Status PopSeveral(Call& call) {
  KB_TRY(const size_t count, ToCount(call.args[2]));
  KB_TRY(auto set, call.db.Edit<Set>(call.key()));
  if (!set || count == 0) return call.reply.Set(0);
  if (count >= set->size()) {
    call.reply.Set(set->size());
    set->ForEach([&](std::string_view member) { call.reply.Bulk(member); });
    set->Clear();
    call.LogAs({"DEL", call.key()});
  } else {
    call.reply.Set(count);
    PopAtRandom(call, *set, count);
  }
  set.Commit(Event::kSpop);
  return Ok();
}

// SPOP key [count]
Status Pop(Call& call) {
  if (call.args.size() > 3) return Error(kSyntaxError);
  if (call.args.size() == 3) return PopSeveral(call);
  KB_TRY(auto set, call.db.Edit<Set>(call.key()));
  if (!set) return call.reply.Null();
  PopAtRandom(call, *set, 1);
  set.Commit(Event::kSpop);
  return Ok();
}

Status PickSeveral(Call& call) {
  KB_TRY(const PickCount picks, ToPickCount(call.args[2]));
  KB_TRY(const auto set, call.db.Read<Set>(call.key()));
  if (!set) return call.reply.Array(0);
  const auto name_of = [](std::string_view member) { return member; };
  const auto measure = [&](Random& random) {
    size_t bytes = 0;
    PickElements(*set, picks, random, name_of,
                 [&](std::string_view member) { bytes += member.size(); });
    return bytes;
  };
  KB_TRY(CheckPickedSize(call, picks, set->value(), measure));
  call.reply.Array(PickedCount(picks, set->size()));
  PickElements(*set, picks, call.random(), name_of,
               [&](std::string_view member) { call.reply.Bulk(member); });
  return Ok();
}

// SRANDMEMBER key [count]
Status Pick(Call& call) {
  if (call.args.size() > 3) return Error(kSyntaxError);
  if (call.args.size() == 3) return PickSeveral(call);
  KB_TRY(const auto set, call.db.Read<Set>(call.key()));
  return set ? call.reply.Bulk(set->Sample(call.random())) : call.reply.Null();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"spop", Pop, -2, kWrite | kFast, {Key(1, kRW | kAccess | kDelete)},
     {Event::kSpop, Event::kDel},
     "Takes random members out of a set."},
    {"srandmember", Pick, -2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives random members of a set."},
};
// clang-format on

}  // namespace

void AddSetSamplingCommands(CommandTable& table) { table.Add(Group::kSet, kRows); }

}  // namespace keybell
