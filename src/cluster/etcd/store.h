#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "cluster/etcd/access.h"
#include "cluster/etcd/etcd.h"
#include "cluster/etcd/lane.h"
#include "cluster/etcd/mirror.h"
#include "cluster/etcd/waiting_line.h"
#include "cluster/etcd/watch.h"
#include "engine/job.h"

namespace keybell::cluster::etcd {

// Commits transactions, and keeps a mirror current: by a load of all records, a watch from there
// on, and checks, which read only what the watch has not told yet.
class Store {
 public:
  Store(Server& server, Access& access)
      : access_(access),
        lane_(server, access, Purpose::kRecords),
        watch_(server, access, mirror_) {}

  const Mirror& mirror() const { return mirror_; }
  uint64_t loads() const { return loads_; }
  void OnChange(std::function<void()> changed) { listeners_.push_back(std::move(changed)); }
  void Commit(const Etcd::Transaction& transaction, Etcd::Done<bool> done);

  void Advance(int64_t now);
  Wake wake() const;

 private:
  struct Call {
    Request request;
    bool writes;
    Etcd::Done<bool> done;
  };
  // The outcome of a transaction, which is told once the mirror has come as far.
  struct Verdict {
    bool held;
    int64_t revision;
    Etcd::Done<bool> done;
  };

  int64_t reads_at() const;
  void SendNext(int64_t now);
  void ConcludeCommit(Call call, Result<Answer> answer);
  void ConcludeRead(Result<Answer> answer);
  Status Load(Answer read);
  void Check(Answer read);
  void Announce();

  Access& access_;
  Mirror mirror_;
  Lane lane_;
  Watch watch_;
  std::vector<std::function<void()>> listeners_;
  WaitingLine<Call> waiting_;
  std::vector<Verdict> verdicts_;

  // What the lane has: a transaction, or else a load or a check.
  std::optional<Call> committing_;
  bool loading_ = false;
  int64_t asked_at_ = 0;  // the mirror's revision then
  bool read_last_ = false;

  int64_t next_load_at_ = 0;
  int64_t next_check_at_ = 0;
  int64_t verdicts_due_at_ = kNever;
  uint64_t loads_ = 0;
};

}  // namespace keybell::cluster::etcd
