#include <algorithm>
#include <optional>

#include "commands/keys/commands.h"
#include "commands/scan_request.h"
#include "engine/engine.h"
#include "keyspace/slot_scans.h"

namespace keybell {
namespace {

constexpr std::string_view kWildcards = "*?[\\";

// Scans a database for a pattern. In a cluster, one that starts with a tag takes only its slot.
class KeyScan {
 public:
  KeyScan(const Call& call, std::string_view pattern) : db_(call.db) {
    if (!call.engine.keyspace().by_slot()) return;
    slot_ = SlotOfPrefix(pattern.substr(0, pattern.find_first_of(kWildcards)));
  }

  uint64_t Step(uint64_t cursor, FunctionRef<void(const Entry&)> visit) const {
    if (!slot_) return db_.Scan(cursor, visit);
    cursor = db_.Scan(std::max(cursor, uint64_t{*slot_} << kCursorSlotShift), visit);
    return cursor >> kCursorSlotShift == *slot_ ? cursor : 0;
  }

 private:
  const Database& db_;
  std::optional<Slot> slot_;
};

// KEYS pattern
Status MatchingKeys(Call& call) {
  const std::string_view pattern = call.args[1];
  if (pattern.find_first_of(kWildcards) == std::string_view::npos) {
    if (call.db.IsDormant(pattern) || call.db.Peek(pattern) == nullptr) return call.reply.Array(0);
    return call.reply.BulkArray(call.args_from(1));
  }

  KB_TRY(const Glob glob, Glob::Compile(pattern));
  OutputQueue aside;
  Reply found(aside, call.reply.protocol());
  size_t count = 0;
  const KeyScan keys(call, pattern);
  uint64_t cursor = 0;
  do {
    cursor = keys.Step(cursor, [&](const Entry& entry) {
      if (!glob.Matches(entry.key())) return;
      found.Bulk(entry.key());
      ++count;
    });
  } while (cursor != 0);
  call.reply.Array(count);
  return call.reply.Encoded(aside);
}

// SCAN cursor [MATCH pattern] [COUNT count] [TYPE type]
Status Scan(Call& call) {
  KB_TRY(const uint64_t start, ScanRequest::ToCursor(call.args[1]));
  ScanRequest scan(call);
  KB_TRY(scan.ReadOptions(call.args_from(2), ScanRequest::Extra::kType));
  const auto type = scan.type();
  const auto visit = [&](const Entry& entry) {
    if (!scan.Matches(entry.key())) return;
    if (!type || EqualsIgnoringCase(*type, NameOf(entry.type()))) scan.Add(entry.key());
  };
  const KeyScan keys(call, scan.pattern());
  return scan.Run(start, [&](uint64_t cursor) { return keys.Step(cursor, visit); });
}

// RANDOMKEY
Status RandomKey(Call& call) {
  const Entry* entry = call.db.RandomEntry(call.random());
  return entry != nullptr ? call.reply.Bulk(entry->key()) : call.reply.Null();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"keys", MatchingKeys, 2, kReadOnly | kDangerous, {}, {},
     "Lists all keys that match a pattern."},
    {"scan", Scan, -2, kReadOnly, {}, {},
     "Lists the keys, a few with each call."},
    {"randomkey", RandomKey, 1, kReadOnly, {}, {},
     "Picks a key at random."},
};
// clang-format on

}  // namespace

void AddKeyListingCommands(CommandTable& table) { table.Add(Group::kGeneric, kRows); }

}  // namespace keybell
