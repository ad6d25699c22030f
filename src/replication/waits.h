#pragma once

#include <cstdint>
#include <map>

#include "engine/engine.h"
#include "replication/options.h"
#include "replication/replicas.h"
#include "storage/append_log.h"

namespace keybell {

// WAIT and WAITAOF. Both wait for all changes so far, whichever client made them.
class Waits {
 public:
  Waits(Engine& engine, AppendLog& log, const ReplicationOptions& options, Replicas& replicas);

  bool any() const { return !goals_by_client_id_.empty(); }
  // A job: ends each wait that is satisfied or out of time.
  Wake Answer(int64_t now);

 private:
  struct Goal {
    const Command* command;
    bool synced;  // WAITAOF
    bool needs_log;
    int64_t replicas;
    uint64_t changes;  // the journal's position
    uint64_t offset;
    int64_t gives_up_at;
  };

  Status WaitForReplicas(Call& call);
  Status WaitForLogs(Call& call);
  Status Begin(Call& call, bool synced, bool needs_log, int64_t replicas, int64_t timeout);

  bool IsSynced(const Goal& goal) const;
  int64_t CountReplicas(const Goal& goal) const;
  bool IsMet(const Goal& goal) const;
  void ReplyTo(const Goal& goal, Reply reply) const;

  Engine& engine_;
  AppendLog& log_;
  const ReplicationOptions& options_;
  Replicas& replicas_;
  std::map<uint64_t, Goal> goals_by_client_id_;
};

}  // namespace keybell
