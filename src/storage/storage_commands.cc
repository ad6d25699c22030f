#include "storage/storage_commands.h"

#include "engine/blocking.h"
#include "storage/storage.h"

namespace keybell {
namespace {

constexpr std::string_view kAlreadySaving = "ERR Background save already in progress";
constexpr std::string_view kNoLogToWaitFor =
    "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.";

}  // namespace

StorageCommands::StorageCommands(Engine& engine, Storage& storage)
    : engine_(engine), storage_(storage) {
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
  static constexpr CommandRow kGenericRows[] = {
      {"waitaof", Method<&StorageCommands::WaitForLog>, 4, kBlocking | kConnectionCategory, {}, {},
       "Waits until all changes so far are synced to the log."},
  };
  // clang-format on
  engine.commands().Add(Group::kServer, kServerRows, this);
  engine.commands().Add(Group::kGeneric, kGenericRows, this);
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

// WAITAOF numlocal numreplicas timeout
Status StorageCommands::WaitForLog(Call& call) {
  KB_TRY(const int64_t local, ToIntegerIn(call.args[1], 0, 1));
  KB_TRY(const int64_t replicas, ToCount(call.args[2]));
  KB_TRY(const int64_t timeout,
         ToInteger(call.args[3], "ERR timeout is not an integer or out of range"));
  if (timeout < 0) return Error("ERR timeout is negative");
  if (timeout > INT64_MAX - call.now()) return Error("ERR timeout is out of range");
  if (local > 0 && !storage_.log().wanted()) {
    return Error(kNoLogToWaitFor);
  }
  const SyncWait wait{engine_.journal().position(), local > 0, replicas > 0,
                      SteadyTimeAfter(engine_.clock(), timeout)};
  if (IsOver(wait) || !call.may_block()) {
    ReplyTo(wait, call.reply);
    return Ok();
  }
  waits_by_client_id_[call.client.id] = wait;
  return call.Block({});
}

bool StorageCommands::IsSynced(const SyncWait& wait) const {
  return storage_.log().complete() && storage_.log().writer().synced_changes() >= wait.changes;
}

bool StorageCommands::IsOver(const SyncWait& wait) const {
  return !wait.needs_replicas && (!wait.needs_log || IsSynced(wait));
}

void StorageCommands::ReplyTo(const SyncWait& wait, Reply reply) const {
  reply.Array(2);
  reply.Integer(IsSynced(wait) ? 1 : 0);
  reply.Integer(0);
}

Wake StorageCommands::AnswerWaiters(int64_t now) {
  Wake wake;
  std::erase_if(waits_by_client_id_, [&](const auto& waiting) {
    const SyncWait& wait = waiting.second;
    Client* client = engine_.clients().Find(waiting.first);
    if (client == nullptr || client->state != Client::State::kBlocked ||
        client->last_command->name != "waitaof") {
      return true;
    }
    if (wait.needs_log && !storage_.log().wanted()) {
      engine_.blocking().Unblock(*client, Error(kNoLogToWaitFor));
      return true;
    }
    if (IsOver(wait) || now >= wait.gives_up_at) {
      engine_.blocking().Answer(*client, [&](Reply reply) { ReplyTo(wait, reply); });
      return true;
    }
    if (!IsSynced(wait)) storage_.log().writer().HurrySync();
    wake.steady = std::min(wake.steady, wait.gives_up_at);
    return false;
  });
  return wake;
}

}  // namespace keybell
