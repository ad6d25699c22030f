#include "commands/keys/commands.h"
#include "commands/scan_request.h"
#include "engine/call.h"

namespace keybell {
namespace {

// KEYS pattern
Status MatchingKeys(Call& call) {
  const std::string_view pattern = call.args[1];
  if (pattern.find_first_of("*?[\\") == std::string_view::npos) {
    if (call.db.IsDormant(pattern) || call.db.Peek(pattern) == nullptr) return call.reply.Array(0);
    return call.reply.BulkArray(call.args_from(1));
  }

  KB_TRY(const Glob glob, Glob::Compile(pattern));
  OutputQueue aside;
  Reply found(aside, call.reply.protocol());
  size_t count = 0;
  uint64_t cursor = 0;
  do {
    cursor = call.db.Scan(cursor, [&](const Entry& entry) {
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
  return scan.Run(start, [&](uint64_t cursor) { return call.db.Scan(cursor, visit); });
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
