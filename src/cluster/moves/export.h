#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "cluster/bus/node_link.h"
#include "cluster/moves/feed_handoff.h"
#include "cluster/moves/ledger.h"
#include "cluster/moves/slot_copier.h"
#include "cluster/proposer.h"
#include "cluster/routing/router.h"

namespace keybell::cluster {

// The source's side of one move. Destroy it after an error, or when the move has ended in the
// ledger, and at no other time: that lets its slots go.
class Export {
 public:
  struct Tools {
    const Commons& commons;
    const Ledger& ledger;
    Router& router;
    FeedHandoff& feeds;
    SlotCopier& copier;
    Proposer& proposer;
  };

  // `patience` is how long it may hold the slots while the target takes nothing.
  Export(const Tools& tools, Move move, const Member& target, int64_t patience);
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export();

  const Move& move() const { return move_; }
  bool holding() const { return holding_; }
  // What it has been waiting for, if that has taken long.
  std::string_view delay() const;

  // Gives no error once the slots may have changed owner.
  Result<Wake> Advance(const TimeSlice& slice);

 private:
  enum class Stage : uint8_t {
    kOpening,
    kCopying,
    kSettling,  // until all so far is safe at both ends
    kCommitting,
  };

  Status CheckMayGoOn();
  Status TakeReplies();
  Wake Step(const TimeSlice& slice);
  Wake Copy(const TimeSlice& slice);
  void CopyLibraries();
  void StartSettling();
  void AfterSettling();
  Wake Poll(std::string_view verb);
  Wake Commit();
  void Enter(Stage stage);
  void NoteProgress();
  void Tell(std::initializer_list<std::string_view> words);
  int64_t now() const;
  int64_t give_up_at() const;

  const Tools tools_;
  const Move move_;
  const int64_t term_;
  const int64_t patience_;
  std::optional<NodeLink> link_;  // until it commits
  Stage stage_ = Stage::kOpening;
  bool holding_ = false;
  int64_t progress_at_;
  int64_t seen_saving_at_ = 0;  // the target
  std::string waiting_for_;
  size_t changed_at_progress_ = 0;

  int64_t poll_at_ = 0;
  bool target_is_ready_ = false;
  Safekeeping::Mark mark_;

  CommandQueue commands_;
  uint64_t settled_ = 0;
  bool round_is_over_ = false;
  int rounds_ = 0;
  size_t round_bytes_ = SIZE_MAX;
  std::set<std::string, std::less<>> libraries_;
};

}  // namespace keybell::cluster
