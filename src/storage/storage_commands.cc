#include "storage/storage_commands.h"

#include "storage/storage.h"

namespace keybell {
namespace {

constexpr std::string_view kAlreadySaving = "ERR Background save already in progress";

Status CheckIsWhole(const Storage& storage) {
  const Status whole = storage.CheckIsWhole();
  return whole.ok() ? Ok() : Error("ERR {}", whole.message());
}

}  // namespace

StorageCommands::StorageCommands(Engine& engine, Storage& storage) : storage_(storage) {
  // clang-format off
  static constexpr CommandRow kServerRows[] = {
      {"save", Method<&StorageCommands::Save>, 1, kAdmin | kNoScript | kNoAsyncLoading | kNoMulti, {}, {},
       "Saves a snapshot, while all clients wait."},
      {"bgsave", Method<&StorageCommands::SaveInBackground>, -1, kAdmin | kNoScript | kNoAsyncLoading, {}, {},
       "Saves a snapshot, while commands go on."},
      {"lastsave", Method<&StorageCommands::LastSave>, 1, kLoading | kStale | kFast | kAdminCategory | kDangerous, {}, {},
       "Gives the Unix time of the last snapshot."},
      {"bgrewriteaof", Method<&StorageCommands::RewriteLog>, 1, kAdmin | kNoScript | kNoAsyncLoading, {}, {},
       "Replaces the log with a snapshot and what follows it."},
  };
  // clang-format on
  engine.commands().Add(Group::kServer, kServerRows, this);
}

// SAVE
Status StorageCommands::Save(Call& call) {
  if (storage_.dump().saves().running()) return Error(kAlreadySaving);
  const Status saved = storage_.SaveNow();
  return saved.ok() ? call.reply.Ok() : Error("ERR {}", saved.message());
}

// BGSAVE [SCHEDULE]
Status StorageCommands::SaveInBackground(Call& call) {
  ArgReader reader(call.args_from(1));
  reader.Accept("schedule");
  KB_TRY(reader.Finish());
  KB_TRY(CheckIsWhole(storage_));
  Attempts& saves = storage_.dump().saves();
  if (saves.running()) return Error(kAlreadySaving);
  if (storage_.busy() || call.client.in_transaction) {
    saves.scheduled = true;
    return call.reply.Simple("Background saving scheduled");
  }
  storage_.dump().Save();
  if (!saves.running()) return Error("ERR {}", saves.last().message());
  return call.reply.Simple("Background saving started");
}

// LASTSAVE
Status StorageCommands::LastSave(Call& call) {
  return call.reply.Integer(storage_.dump().saved_at_unix_seconds());
}

// BGREWRITEAOF
Status StorageCommands::RewriteLog(Call& call) {
  KB_TRY(CheckIsWhole(storage_));
  Attempts& rewrites = storage_.log().rewrites();
  if (rewrites.running())
    return Error("ERR Background append only file rewriting already in progress");
  if (storage_.busy() || call.client.in_transaction) {
    rewrites.scheduled = true;
    return call.reply.Simple("Background append only file rewriting scheduled");
  }
  storage_.log().Rewrite();
  return call.reply.Simple("Background append only file rewriting started");
}

}  // namespace keybell
