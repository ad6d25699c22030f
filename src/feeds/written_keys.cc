#include "feeds/written_keys.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/key_positions.h"

namespace keybell {
namespace {

using enum Event;

int ToDatabaseIndex(std::string_view text, int otherwise) {
  const int64_t index = ParseInteger(text).value_or(-1);
  return index >= 0 && index <= INT32_MAX ? static_cast<int>(index) : otherwise;
}

int TargetOfCopy(int db, Args args) {
  for (size_t i = 3; i + 1 < args.size(); ++i) {
    if (EqualsIgnoringCase(args[i], "db")) db = ToDatabaseIndex(args[++i], db);
  }
  return db;
}

bool LeavesOutItsDeadline(const Command& command, Args args) {
  constexpr std::string_view kWithOptions[] = {"set",    "getex",  "msetex",
                                               "increx", "hsetex", "hgetex"};
  constexpr std::string_view kOptions[] = {"ex", "px", "exat", "pxat"};
  if (std::ranges::count(kWithOptions, command.name) == 0) return false;
  return std::ranges::none_of(args.subspan(command.name == "set" ? 3 : 2), [&](auto word) {
    return std::ranges::any_of(kOptions,
                               [word](auto each) { return EqualsIgnoringCase(word, each); });
  });
}

}  // namespace

void ForEachWrittenKey(int db, const Command& command, Args args,
                       FunctionRef<void(const WrittenKey&)> visit) {
  if (!command.Has(kWrite)) return;
  if (command.events.Has(kCopyTo)) return visit({TargetOfCopy(db, args), args[2], false});
  if (command.events.Has(kMoveTo)) {
    visit({db, args[1], true});
    return visit({ToDatabaseIndex(args[2], db), args[1], false});
  }
  if (command.has_one_key_first) return visit({db, args[1], false});
  // XREADGROUP counts as reading its keys, though it changes their groups.
  const bool changes_groups = command.events.Has(kGroupProgress);
  ForEachKey(command, args, [&](std::string_view key, int flags) {
    if ((flags & kRO) != 0 && !changes_groups) return;
    visit({db, key, command.events.Has(kRenameFrom) && (flags & kDelete) != 0});
  });
}

EventSet PossibleEvents(const Command& command, Args args, const WrittenKey& key) {
  if (key.only_leaves) return command.events - EventSet{kRenameTo, kMoveTo};
  EventSet events = command.events - EventSet{kDel, kRenameFrom, kMoveFrom};
  if (LeavesOutItsDeadline(command, args)) events = events - EventSet{kExpire, kHexpire};
  const bool brings_a_key =
      events.Has(kRenameTo) || events.Has(kMoveTo) || events.Has(kCopyTo) || events.Has(kRestore);
  if (brings_a_key || events.Has(kExpire)) events.Add(kExpired);
  if (brings_a_key || events.Has(kHexpire)) events.Add(kHexpired);
  if (brings_a_key || command.Has(kDenyOom)) {
    events = events | EventSet{kNew, kOverwritten, kTypeChanged};
  }
  return events;
}

}  // namespace keybell
