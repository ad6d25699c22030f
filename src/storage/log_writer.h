#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/function_ref.h"
#include "engine/engine.h"
#include "engine/output_holds.h"
#include "storage/disk.h"

namespace keybell {

enum SyncPolicy : int { kSyncAuto, kSyncAlways, kSyncEverySecond, kSyncNever };

// Takes the journal to the end of the log: one write for each turn of the loop, before that turn's
// output leaves, and syncs on the worker, each for all that has been written by then.
class LogWriter {
 public:
  // Space is set aside for this much beyond the commands that are admitted.
  static constexpr uint64_t kHeadroom = kMiB;

  LogWriter(Engine& engine, Worker& worker);

  int& policy() { return policy_; }
  void ApplyPolicy() { holds_.set_selective(is_open() && policy_ == kSyncAuto); }
  bool is_open() const { return file_ != nullptr; }
  uint64_t position() const { return position_; }
  // The journal's position up to which changes are on disk.
  uint64_t synced_changes() const { return synced_changes_; }
  bool syncing() const { return syncs_under_way_ > 0; }

  // These four only between commands.

  // Starts the journal. The file has `size` bytes, which end at `position` and are synced.
  void Open(std::shared_ptr<File> file, uint64_t size, uint64_t position);
  Status WritePending();
  // Goes on in an empty file, unless what is pending cannot be written to the present one.
  Status MoveTo(std::shared_ptr<File> file);
  // Syncs, says so in a last line, and stops the journal. It waits for the disk. Output that
  // depends on changes that cannot be written stays held.
  void Close();
  // Lets out the replies to changes that could not be written, once no log is promised.
  void ReleaseOutput() { holds_.Release(engine_.journal().position()); }

  // Whether the log can take a command of this size, besides the others of this turn or
  // transaction. Failing that, no write may run.
  Status MakeRoom(uint64_t size) {
    if (!trouble_.ok()) return Error(trouble_.message());
    if (size + kHeadroom > room()) KB_TRY(Reserve(size));
    admitted_ += size;
    return Ok();
  }
  // Why the log takes nothing for now, such as a full disk.
  const Status& trouble() const { return trouble_; }

  // Output that `written` adds is held as that of the turn's commands is.
  Wake EndTurn(int64_t now, FunctionRef<void()> written);
  // Calls `then` once all that is written so far is on disk.
  void Sync(std::function<void()> then);
  // Asks for a sync soon, whatever the policy.
  void HurrySync() { hurried_ = true; }
  // Makes the next write a line that tells how far the log is synced, and waits for the disk then.
  // Only after such a line is a torn batch of ours told from damage in a log of Redis's.
  void MarkNext() { must_mark_ = true; }

 private:
  struct Retired {
    std::shared_ptr<File> file;
    uint64_t size;
  };

  uint64_t promised_size() const {
    return file_size_ + std::max<uint64_t>(admitted_, engine_.journal().pending().size());
  }
  uint64_t room() const { return reserved_ - std::min(reserved_, promised_size()); }
  Status Reserve(uint64_t size);
  Status KeepHeadroom();
  Status WriteBatch();
  Status WriteLastLine();
  void HoldForUnwritten();
  void SetTrouble(Status trouble);
  Wake SyncByPolicy(int64_t now);

  Engine& engine_;
  Worker& worker_;
  OutputHolds& holds_ = engine_.holds();
  int policy_ = kSyncAuto;

  std::shared_ptr<File> file_;
  std::vector<Retired> retired_;  // earlier files that await their last sync
  uint64_t file_size_ = 0;
  uint64_t reserved_ = 0;
  uint64_t admitted_ = 0;  // in this turn
  bool must_mark_ = false;
  bool ragged_ = false;  // a failed write may have left bytes beyond the size
  Status trouble_;
  int64_t next_retry_ = 0;

  // In the log's positions, and in the journal's.
  uint64_t position_ = 0;
  uint64_t synced_ = 0;
  uint64_t written_changes_ = 0;
  uint64_t synced_changes_ = 0;
  uint64_t unwritten_changes_held_ = 0;

  int syncs_under_way_ = 0;
  int64_t next_periodic_sync_ = 0;
  bool hurried_ = false;
};

}  // namespace keybell
