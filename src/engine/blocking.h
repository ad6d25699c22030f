#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "engine/call.h"
#include "engine/job.h"
#include "engine/key_queues.h"
#include "keyspace/change.h"

namespace keybell {

struct Waiter;

// Holds blocked commands, and runs them again, first come first served, when their keys change.
class Blocking final : private KeyspaceObserver {
 public:
  explicit Blocking(Engine& engine);
  ~Blocking();

  Status Block(const Call& call, const Wait& wait);

  // Call after each command, transaction or job. Returns whether any key had changed.
  bool ServeReady() {
    if (!has_ready()) [[likely]] {
      return false;
    }
    ServeAll();
    return true;
  }
  bool has_ready() const { return !ready_.empty(); }

  // Ends a blocked client's wait: with the error, or without one as if it had timed out.
  void Unblock(Client& client, const Status& error);
  // Ends it with any reply.
  void Answer(Client& client, FunctionRef<void(Reply)> write);
  // Whether the client is blocked, and another may end that.
  static bool IsInterruptible(const Client& client);

  // For when the news of a closed connection can come later than another client's command.
  void CheckWhoHasLeft() { checks_who_has_left_ = true; }

  // From the first of these until each has had its release, blocked writes are not served.
  void HoldWrites() { ++write_holds_; }
  void ReleaseWrites();
  // Puts each command that waits for keys to `admit` again. A refusal ends its wait, and the others
  // have another look at their keys, which they did not while those were dormant.
  void Readmit(FunctionRef<Status(const Client&, const Command&, Args)> admit);

 private:
  static constexpr size_t kTypeCount = 8;  // as many as an entry can tell apart

  // What a key's waiters are after, so that serving it can stop once no other would run.
  struct Demand {
    void Tally(const Waiter& waiter, int sign);
    bool IsMetBy(const Entry* entry) const;

    std::array<uint32_t, kTypeCount> by_type = {};
    uint32_t needing_key = 0;
    bool ready = false;  // it is in ready_
  };
  using Queues = KeyQueues<Waiter, Demand>;
  struct ReadyKey {
    int db;
    BufferString key;
  };

  void AfterChange(const Change& change) override;
  void BeforeFlush(const Database& db) override { MarkAllReady(db.index()); }
  void AfterSwap(const Database& first, const Database& second) override;

  void MarkReady(int db, std::string_view key, Queues::Queue& queue);
  void MarkAllReady(int db);
  void ServeAll();
  void Serve(const ReadyKey& ready);
  void Rerun(Waiter& waiter);
  void EndWait(Client& client);
  void Release(Client& client);
  void Listen();
  void SetRetry(Waiter& waiter, std::optional<int64_t> time);
  Wake TimeOut(const TimeSlice& slice);
  Wake Retry(const TimeSlice& slice);

  Engine& engine_;
  std::deque<ReadyKey, BufferAllocator<ReadyKey>> ready_;
  Queues queues_;
  // Every waiter, by the steady time at which it gives up.
  std::multimap<int64_t, std::unique_ptr<Waiter>> waiters_;
  // The waiters that have a Wait::retry_at, by that time.
  std::multimap<int64_t, Waiter*> retries_;
  size_t needing_keys_ = 0;
  int write_holds_ = 0;
  bool checks_who_has_left_ = false;

  friend struct Waiter;
};

}  // namespace keybell
