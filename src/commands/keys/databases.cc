#include "base/text.h"
#include "commands/keys/commands.h"
#include "commands/keys/database_argument.h"
#include "engine/engine.h"

namespace keybell {
namespace {

Result<int64_t> ToIndex(std::string_view number, std::string_view error = {}) {
  return ToIntegerIn(number, INT32_MIN, INT32_MAX, error);
}

Result<Database*> DatabaseAt(const Call& call, int64_t index) {
  Keyspace& keyspace = call.engine.keyspace();
  if (index < 0 || index >= keyspace.database_count()) return Error("ERR DB index is out of range");
  return &keyspace.db(static_cast<int>(index));
}

// SELECT index
Status Select(Call& call) {
  KB_TRY(const int64_t index, ToIndex(call.args[1]));
  if (index != 0) KB_TRY(CheckHasDatabases(call));
  KB_TRY(const Database* db, DatabaseAt(call, index));
  call.client.db = db->index();
  return call.reply.Ok();
}

// DBSIZE
Status Size(Call& call) { return call.reply.Integer(call.db.awake_size()); }

// SWAPDB index index
Status Swap(Call& call) {
  KB_TRY(CheckHasDatabases(call));
  KB_TRY(const int64_t first_index, ToIndex(call.args[1], "ERR invalid first DB index"));
  KB_TRY(const int64_t second_index, ToIndex(call.args[2], "ERR invalid second DB index"));
  KB_TRY(auto* first, DatabaseAt(call, first_index));
  KB_TRY(auto* second, DatabaseAt(call, second_index));
  if (first != second) first->SwapWith(*second);
  return call.reply.Ok();
}

Status Flush(Call& call, std::span<Database> databases) {
  ArgReader reader(call.args_from(1));
  const bool wait = reader.Accept("sync");
  if (!wait) reader.Accept("async");
  KB_TRY(reader.Finish());
  for (Database& db : databases) db.Flush(wait);
  return call.reply.Ok();
}

// FLUSHDB [ASYNC | SYNC]
Status FlushOne(Call& call) { return Flush(call, {&call.db, 1}); }

// FLUSHALL [ASYNC | SYNC]
Status FlushAll(Call& call) { return Flush(call, call.engine.keyspace().databases()); }

// clang-format off
constexpr CommandRow kConnectionRows[] = {
    {"select", Select, 2, kLoading | kStale | kFast, {}, {},
     "Chooses the connection's database."},
};
constexpr CommandRow kServerRows[] = {
    {"dbsize", Size, 1, kReadOnly | kFast | kKeyspaceCategory, {}, {},
     "Counts the keys of the database."},
    {"swapdb", Swap, 3, kWrite | kFast | kKeyspaceCategory | kDangerous, {}, {},
     "Exchanges the keys of two databases."},
    {"flushdb", FlushOne, -1, kWrite | kKeyspaceCategory | kDangerous, {}, {},
     "Deletes all keys of the database."},
    {"flushall", FlushAll, -1, kWrite | kKeyspaceCategory | kDangerous, {}, {},
     "Deletes all keys of all databases."},
};
// clang-format on

}  // namespace

Status CheckHasDatabases(const Call& call) {
  if (!call.engine.keyspace().by_slot()) return Ok();
  return Error("ERR {} is not allowed in cluster mode", ToUpper(call.command.name));
}

Result<Database*> ToDatabase(const Call& call, std::string_view number) {
  KB_TRY(const int64_t index, ToIndex(number));
  return DatabaseAt(call, index);
}

void AddDatabaseCommands(CommandTable& table) {
  table.Add(Group::kConnection, kConnectionRows);
  table.Add(Group::kServer, kServerRows);
}

}  // namespace keybell
