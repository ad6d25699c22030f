#include "commands/scan_request.h"
#include "commands/sets/commands.h"
#include "engine/call.h"
#include "types/set.h"

namespace keybell {
namespace {

// SADD key member [member ...]
Status Add(Call& call) {
  KB_TRY(auto set, call.db.EditOrCreate<Set>(call.key()));
  const size_t added = set->AddAll(call.args_from(2));
  if (added > 0) set.Commit(Event::kSadd);
  return call.reply.Integer(added);
}

// SREM key member [member ...]
Status Remove(Call& call) {
  KB_TRY(auto set, call.db.Edit<Set>(call.key()));
  const size_t removed = set ? set->EraseAll(call.args_from(2)) : 0;
  if (removed > 0) set.Commit(Event::kSrem);
  return call.reply.Integer(removed);
}

// SMOVE source destination member
Status Move(Call& call) {
  const std::string_view member = call.args[3];
  if (call.db.Peek(call.key()) == nullptr) return call.reply.Integer(0);
  KB_TRY(auto source, call.db.Edit<Set>(call.key()));
  if (call.args[2] == call.key()) return call.reply.Integer(source->Contains(member));
  KB_TRY(auto destination, call.db.Edit<Set>(call.args[2]));
  if (!source->Erase(member)) return call.reply.Integer(0);
  source.Commit(Event::kSrem);
  if (!destination) destination.Create();
  if (destination->Add(member)) destination.Commit(Event::kSadd);
  return call.reply.Integer(1);
}

// SCARD key
Status Count(Call& call) {
  KB_TRY(const auto set, call.db.Read<Set>(call.key()));
  return call.reply.Integer(set ? set->size() : 0);
}

// SISMEMBER key member
Status IsMember(Call& call) {
  KB_TRY(const auto set, call.db.Read<Set>(call.key()));
  return call.reply.Integer(set && set->Contains(call.args[2]));
}

// SMISMEMBER key member [member ...]
Status AreMembers(Call& call) {
  KB_TRY(const auto set, call.db.Read<Set>(call.key()));
  const Args members = call.args_from(2);
  call.reply.Array(members.size());
  set.value_or(Set()).ContainsEach(members,
                                   [&](size_t, bool present) { call.reply.Integer(present); });
  return Ok();
}

// SMEMBERS key
Status Members(Call& call) {
  KB_TRY(const auto set, call.db.Read<Set>(call.key()));
  if (!set) return call.reply.Set(0);
  call.reply.Set(set->size());
  set->ForEach([&](std::string_view member) { call.reply.Bulk(member); });
  return Ok();
}

// SSCAN key cursor [MATCH pattern] [COUNT count]
Status Scan(Call& call) {
  const auto offer = [](ScanRequest& scan, std::string_view member) {
    if (scan.Matches(member)) scan.Add(member);
  };
  return ScanCollection<Set>(call, ScanRequest::Extra::kNone, offer);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"sadd", Add, -3, kWrite | kDenyOom | kFast, {Key(1, kRW | kInsert)}, {Event::kSadd},
     "Adds members to a set.", 2},
    {"srem", Remove, -3, kWrite | kFast, {Key(1, kRW | kDelete)}, {Event::kSrem, Event::kDel},
     "Removes members from a set.", 2},
    {"smove", Move, 4, kWrite | kFast, {Key(1, kRW | kAccess | kDelete), Key(2, kRW | kInsert)},
     {Event::kSrem, Event::kSadd, Event::kDel},
     "Takes a member out of one set and puts it in another."},
    {"scard", Count, 2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Counts a set's members."},
    {"sismember", IsMember, 3, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Says whether a set has a member.", 2},
    {"smismember", AreMembers, -3, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Says of several members whether a set has them.", 2},
    {"smembers", Members, 2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Lists a set's members."},
    {"sscan", Scan, -3, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Lists a set's members, a few at a time."},
};
// clang-format on

}  // namespace

void AddSetMemberCommands(CommandTable& table) { table.Add(Group::kSet, kRows); }

}  // namespace keybell
