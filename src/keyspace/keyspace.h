#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "keyspace/commons.h"
#include "keyspace/database.h"

namespace keybell {

// All databases, and the work that they need between commands.
class Keyspace {
 public:
  static constexpr int kDefaultDatabases = 16;
  static constexpr int kMaxDatabases = 16384;

  explicit Keyspace(const Clock& clock);
  Keyspace(const Keyspace&) = delete;
  Keyspace& operator=(const Keyspace&) = delete;

  // Only before there are keys.
  void SetDatabaseCount(int count);
  // The same. For a cluster: leaves one database for good, with a table for each slot.
  void DivideBySlot();
  bool by_slot() const { return commons_.dormant.has_value(); }
  int database_count() const { return static_cast<int>(databases_.size()); }
  Database& db(int index) { return databases_[index]; }
  std::vector<Database>& databases() { return databases_; }

  // The keys of all databases.
  size_t size() const;

  Observers& observers() { return commons_.observers; }
  AccessTracker& access() { return commons_.access; }
  Disposer& disposer() { return commons_.disposer; }
  KeyspaceStats& stats() { return commons_.stats; }

  uint64_t edits() const { return commons_.edits; }
  // For a command that changes stored state other than keys, so that it is logged.
  void CountEdit() { ++commons_.edits; }
  Overdue overdue() const { return commons_.overdue; }
  // While any reason holds, expiry and eviction pause, and overdue keys are hidden.
  enum class Pause : uint8_t {
    kDisk = 1,
    kClients = 2,
    kReplica = 4,
    kFailover = 8,
    kStop = 16,
    kLease = 32
  };
  void PauseExpiry(Pause reason, bool paused);
  bool IsPausedFor(Pause reason) const { return (pauses_ & static_cast<uint8_t>(reason)) != 0; }
  // Asked from key to key by expiry and eviction, which no gate admits. Whoever says no should
  // pause them, or say yes, by the next turn.
  bool MayGoOn() const { return commons_.may_go_on(); }
  void SetMayGoOn(std::function<bool()> check) { commons_.may_go_on = std::move(check); }
  // For stored data and a primary's commands, which must find every key. It overrides the pauses.
  void KeepOverdue(bool keep);

  // Keys in these slots, and no others, are dormant: they neither expire nor are evicted, and only
  // lookups and snapshots find them, overdue or not. Call it between commands, in a cluster.
  void SetDormant(const SlotSet& slots);

  // A table that would need more than this to grow waits a while.
  void set_spare_memory(size_t bytes) { commons_.spare_memory = bytes; }

  // Sets the time that commands see.
  void ReadClock();
  int64_t now() const { return commons_.now; }
  int64_t now_micros() const { return commons_.now_micros; }

  // Expires what is overdue, in deadline order over all databases, until the slice is over.
  // Returns the Unix millisecond at which to call again, which may have passed.
  int64_t Expire(const TimeSlice& slice);
  // Takes one small step of that, by the time that commands see. False if nothing is overdue.
  bool ExpireEarliest();
  bool has_expiry_work() const {
    return commons_.next_expiry_work <= now() && overdue() == Overdue::kExpire;
  }
  // Finishes resizes that writes left under way. Returns whether any is left.
  bool FinishResizes(const TimeSlice& slice);

 private:
  void SettleOverdue();

  const Clock& clock_;
  uint8_t pauses_ = 0;
  bool keeps_overdue_ = false;
  Commons commons_;
  std::vector<Database> databases_;
};

}  // namespace keybell
