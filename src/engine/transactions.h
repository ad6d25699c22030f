#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "engine/call.h"
#include "engine/key_queues.h"
#include "keyspace/change.h"

namespace keybell {

struct Transaction;

// MULTI, EXEC and WATCH.
class Transactions final : private KeyspaceObserver {
 public:
  explicit Transactions(Engine& engine);
  ~Transactions();

  void Queue(Client& client, const Command& command, Args args);
  // A refused command dooms the client's open transaction. A refused EXEC ends it, and this then
  // returns the error that replaces the refusal.
  Status Spoil(Client& client, std::string_view command_name, const Status& refusal);

  // Whether `test` holds for a queued command. A queued SELECT is not followed.
  static bool AnyQueued(const Client& client, FunctionRef<bool(int db, const Command&, Args)> test);
  // As Call::HandOver, for a queued argument.
  static SharedBlock HandOver(const Client& client, std::string_view argument);

  // For CLIENT LIST.
  struct Figures {
    int64_t queued = -1;  // outside MULTI
    size_t queued_bytes = 0;
    size_t watched = 0;
    bool watch_broken = false;
  };
  static Figures FiguresOf(const Client& client);

 private:
  // A write only counts, so it costs the same however many clients watch the key.
  struct Version {
    uint64_t changes = 0;
  };
  using Watchers = KeyQueues<Transaction, Version>;

  Status Multi(Call& call);
  Status Exec(Call& call);
  Status Discard(Call& call);
  Status Watch(Call& call);
  Status Unwatch(Call& call);

  void AfterChange(const Change& change) override;
  void BeforeFlush(const Database& db) override { BreakWatches(db.index(), db); }
  void AfterSwap(const Database& first, const Database& second) override;
  void AfterSlotsLeft(const SlotSet& slots) override;

  Transaction& StateOf(Client& client);
  Status AdmitQueued(const Client& client, Args words);
  void BreakWatches(int db, const Database& on_keys_of);
  void ForgetWatches(Transaction& transaction);
  void End(Client& client);

  Engine& engine_;
  Watchers watchers_;
  std::unordered_map<uint64_t, std::unique_ptr<Transaction>> by_client_id_;

  friend struct Transaction;
};

}  // namespace keybell
