#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "keyspace/keyspace.h"
#include "resp/input_buffer.h"
#include "resp/request_parser.h"

namespace keybell {

// Every change, in order, as commands that repeat it exactly whenever and wherever they run: the
// bytes of the log, and of what replicas are sent. A command that has changed something goes in as
// it came, unless it describes its effects itself. Expiry and eviction go in as deletions.
class Journal final : private KeyspaceObserver {
 public:
  explicit Journal(Keyspace& keyspace) : keyspace_(keyspace) {}

  // Whether the log or replicas want it.
  bool on() const { return on_; }
  // For the log, and only between commands. Switching off drops what is pending.
  void Switch(bool logged);
  // For replicas: from now on `to` gets all units, each whole. Null ends that.
  void Share(std::function<void(std::string_view)> to);
  // Gives `to` the units that it lacks.
  void Deliver();

  // One effect of the running command, in place of its own words. It counts only if the command
  // turns out to have changed something.
  void Describe(int db, Args effect);
  // The running command's own words, at once instead of when it ends.
  void Anticipate(int db, Args args);
  void EndCommand(int db, Args args) {
    if (on_) SettleCommand(db, args);
  }
  // An effect that is no command's own, such as a feed's record. It joins the present unit.
  void Append(int db, Args effect);
  // The same for what is Keybell's alone. It travels as a PING, and comes to Annex::ApplyNote.
  void Note(int db, std::string_view note);
  // For replicas alone, such as a published message. It follows the present unit.
  void Broadcast(Args command) {
    if (share_) [[unlikely]] {
      SendAside(command);
    }
  }
  // A primary's command that has been applied, as it came.
  void Repeat(int db, std::string_view encoded);
  // The changes so far are accounted for, or are not to be: the next command did not make them.
  void Settle() { settled_edits_ = keyspace_.edits(); }
  // Takes the present unit's effects back. Not while it is shared.
  void DropUnit();
  // The cause that a note gives to the deletions in the rest of its transaction, if it is such a
  // one.
  static std::optional<Event> CauseIn(std::string_view note);

  // The effects since the last call stand or fall together.
  void EndUnit() {
    if (effects_in_unit_ > 0) CloseUnit();
  }

  bool in_unit() const { return effects_in_unit_ > 0; }

  // The number of bytes so far, of which the last ones are pending.
  uint64_t position() const { return taken_ + pending_.size(); }
  std::string_view pending() const { return pending_.view(); }
  // Call between units, once the pending bytes are safe.
  void TakePending();
  // What follows will be read without what came before.
  void StartAfresh() { selected_db_ = kNoDatabase; }

 private:
  static constexpr int kNoDatabase = -1;

  void AfterChange(const Change& change) override;
  void SettleCommand(int db, Args args);
  void BeginEffect(int db);
  void CloseUnit();
  void Put(int db, Args effect);
  void NoteCause(int db, Event cause);
  void SendAside(Args command);
  void Restart();

  Keyspace& keyspace_;
  bool on_ = false;
  bool logged_ = false;
  InputBuffer pending_;
  uint64_t taken_ = 0;
  uint64_t settled_edits_ = 0;
  int selected_db_ = kNoDatabase;
  size_t effects_in_unit_ = 0;
  size_t unit_start_ = 0;

  InputBuffer described_;
  size_t described_count_ = 0;
  int described_db_ = kNoDatabase;
  bool anticipated_ = false;

  std::function<void(std::string_view)> share_;
  size_t delivered_ = 0;  // of the pending bytes
  InputBuffer aside_;
  Event cause_ = Event::kDel;  // as noted in this unit
};

}  // namespace keybell
