#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "cluster/moves/key_commands.h"
#include "cluster/moves/plan.h"
#include "keyspace/keyspace.h"

namespace keybell::cluster {

// Turns slots into commands while clients go on changing them. The first round has all keys, and
// each later one those that have changed since they were copied.
//
// It ends the batch early after kBatchBytes, and gives a slot with a huge value a batch of its own,
// so that no other is held while that value is copied.
class SlotCopier final : private KeyspaceObserver {
 public:
  static constexpr size_t kBatchBytes = 16 * kMiB;
  static constexpr size_t kHugeValue = 4 * kMiB;

  explicit SlotCopier(Keyspace& keyspace) : keyspace_(keyspace) {}

  void Start(Stretch slots);
  void Stop();

  // Adds a little, and returns false once the round is over.
  bool Continue(CommandQueue& out);
  void StartRound();
  // About what the next round would take; 0 if nothing has changed.
  size_t changed_bytes() const { return changed_bytes_; }
  size_t changed_keys() const { return changed_.size(); }
  // If so, what has been copied is void.
  bool flushed() const { return flushed_; }

  // These three are for after the first round.
  Stretch batch() const { return batch_; }
  // A slot beyond the batch, of which some keys have been copied.
  std::optional<Slot> abandoned() const { return abandoned_; }
  size_t CountKeys() const;

 private:
  using Keys = std::set<std::string, std::less<>>;

  void BeforeChange(const Database& db, const Entry& entry) override;
  void AfterChange(const Change& change) override;
  void BeforeFlush(const Database& /*db*/) override { flushed_ = true; }

  void NoteChange(std::string_view key, size_t size);
  void Scan(CommandQueue& out);
  void EndBatchBefore(int index);
  void CopyFirstDue(CommandQueue& out);
  KeyTable& table() const { return keyspace_.db(0).store().table(); }

  Keyspace& keyspace_;
  Stretch batch_;
  std::optional<Slot> abandoned_;
  bool flushed_ = false;

  int scanned_ = 0;  // slots
  uint64_t cursor_ = 0;
  uint64_t slot_start_ = 0;  // in the queue
  size_t scanned_bytes_ = 0;
  SlotSet begun_;

  Keys due_;                           // in this round
  std::optional<PieceCopier> pieces_;  // of the first of those
  Keys changed_;
  size_t changed_bytes_ = 0;
};

}  // namespace keybell::cluster
