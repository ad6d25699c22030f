#pragma once

#include <cstdint>
#include <map>

#include "engine/engine.h"

namespace keybell {

class Storage;

class StorageCommands {
 public:
  StorageCommands(Engine& engine, Storage& storage);

  // A job: ends each WAITAOF that is satisfied or out of time.
  Wake AnswerWaiters(int64_t now);

 private:
  struct SyncWait {
    uint64_t changes;  // the journal's position
    bool needs_log;
    bool needs_replicas;
    int64_t gives_up_at;
  };

  Status Save(Call& call);
  Status SaveInBackground(Call& call);
  Status LastSave(Call& call);
  Status RewriteLog(Call& call);
  Status WaitForLog(Call& call);

  bool IsSynced(const SyncWait& wait) const;
  bool IsOver(const SyncWait& wait) const;
  void ReplyTo(const SyncWait& wait, Reply reply) const;

  Engine& engine_;
  Storage& storage_;
  std::map<uint64_t, SyncWait> waits_by_client_id_;
};

}  // namespace keybell
