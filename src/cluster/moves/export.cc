#include "cluster/moves/export.h"

#include <algorithm>
#include <utility>

#include "cluster/moves/importer.h"
#include "engine/engine.h"

namespace keybell::cluster {
namespace {

// What is unanswered stays well below the least that a target's limits on requests can be.
constexpr size_t kChunkBytes = 32 * kKiB;
constexpr size_t kMostUnanswered = 16;
// More would only pile up for the target's replicas.
constexpr uint64_t kMostUnsettled = 16 * kMiB;

// Rounds go on before the hold while more than this has changed, and they get shorter.
constexpr size_t kFewChanges = 128 * kKiB;
constexpr int kMostRounds = 8;

constexpr int64_t kNotableWait = kMicrosPerSecond;
constexpr int64_t kLongestWait = 60 * kMicrosPerSecond;
constexpr int64_t kLongestSave = 10 * kLongestWait;
// Their names take memory, even if the keys have gone again.
constexpr size_t kMostChangesInAWait = 500'000;

}  // namespace

Export::Export(const Tools& tools, Move move, const Member& target, int64_t patience)
    : tools_(tools),
      move_(std::move(move)),
      term_(tools.commons.view.term()),
      patience_(patience),
      link_(std::in_place, tools.commons, target, NodeLink::Limits{.timeout_micros = kLongestWait}),
      progress_at_(now()) {
  tools_.copier.Start(move_.slots);
}

Export::~Export() {
  tools_.copier.Stop();
  if (holding_) tools_.router.Hold({});
}

int64_t Export::now() const { return tools_.commons.engine.clock().SteadyMicros(); }

// The slots stand still, so a hold that makes progress ends, however large they are.
int64_t Export::give_up_at() const {
  if (!holding_) return progress_at_ + kLongestWait;
  return std::clamp(seen_saving_at_, progress_at_, progress_at_ + kLongestSave) + patience_;
}

std::string_view Export::delay() const {
  if (now() - progress_at_ < kNotableWait) return {};
  return waiting_for_.empty() ? std::string_view("the target does not answer") : waiting_for_;
}

void Export::NoteProgress() {
  progress_at_ = now();
  changed_at_progress_ = tools_.copier.changed_keys();
}

void Export::Enter(Stage stage) {
  stage_ = stage;
  NoteProgress();
  waiting_for_.clear();
  poll_at_ = 0;
  target_is_ready_ = false;
}

Result<Wake> Export::Advance(const TimeSlice& slice) {
  if (stage_ == Stage::kCommitting) return Commit();
  KB_TRY(link_->Advance());
  KB_TRY(TakeReplies());
  KB_TRY(CheckMayGoOn());
  const Wake wake = Step(slice);
  if (stage_ == Stage::kCommitting) return Commit();
  const bool piles_up = tools_.copier.changed_keys() > changed_at_progress_ + kMostChangesInAWait;
  if (now() >= give_up_at() || (piles_up && !delay().empty())) {
    return Error("gave up after {} s: {}", (now() - progress_at_) / kMicrosPerSecond, delay());
  }
  const int64_t notable_at = progress_at_ + kNotableWait;
  const Wake look{.steady = now() < notable_at ? notable_at : give_up_at()};
  return Earlier(Earlier(wake, look), link_->wake());
}

Status Export::CheckMayGoOn() {
  const Commons& commons = tools_.commons;
  if (commons.view.term() != term_ || !commons.view.in_office()) {
    return Error("the source is not sure that it is its shard's primary");
  }
  if (commons.engine.keyspace().overdue() != Overdue::kExpire) {
    return Error("the source has paused its writes");
  }
  if (tools_.copier.flushed()) return Error("the source was flushed");
  if (holding_ && tools_.copier.changed_bytes() > 0)
    return Error("a key changed while it was held");
  return Ok();
}

// A poll is answered OK, or with what the target waits for.
Status Export::TakeReplies() {
  for (;;) {
    KB_TRY(const auto reply, link_->Receive());
    if (!reply) return Ok();
    if (!reply->status().ok()) return Error("the target refused: {}", reply->text);
    const bool answers_poll = poll_at_ == kNever && link_->awaited() == 0;
    if (!answers_poll) {
      NoteProgress();
    } else if (reply->text == "OK") {
      target_is_ready_ = true;
    } else {
      waiting_for_ = reply->text;
      if (waiting_for_ == Importer::kSaving) seen_saving_at_ = now();
      poll_at_ = now() + std::min((now() - progress_at_) / 8, 100 * kMicrosPerMilli);
    }
  }
}

void Export::Tell(std::initializer_list<std::string_view> words) {
  Reply request = link_->StartRequest(3 + words.size());
  request.Bulk("CLUSTER");
  request.Bulk("IMPORT");
  request.Bulk(NumberText(move_.id));
  for (const std::string_view word : words) request.Bulk(word);
}

Wake Export::Poll(std::string_view verb) {
  if (now() < poll_at_) return {.steady = poll_at_};
  Tell({verb});
  poll_at_ = kNever;
  return {};
}

Wake Export::Step(const TimeSlice& slice) {
  if (stage_ == Stage::kCopying) return Copy(slice);
  if (!target_is_ready_) return Poll(stage_ == Stage::kOpening ? "BEGIN" : "SETTLE");
  if (stage_ == Stage::kOpening) {
    CopyLibraries();
    Enter(Stage::kCopying);
  } else if (tools_.commons.safekeeping.IsSafe(mark_)) {
    AfterSettling();
  } else {
    waiting_for_ = "the source waits for its replicas and its log";
    return {};
  }
  return Wake::Now();
}

void Export::CopyLibraries() {
  for (const Annex* annex : tools_.commons.engine.annexes()) {
    annex->SaveLibraries([this](std::string_view code) {
      if (libraries_.emplace(code).second) commands_.Add({kLibraryWord, code});
    });
  }
}

Wake Export::Copy(const TimeSlice& slice) {
  constexpr int kStepsPerClockReading = 8;
  while (link_->awaited() < kMostUnanswered) {
    for (int step = 1; !round_is_over_ && commands_.bytes().size() < kChunkBytes; ++step) {
      round_is_over_ = !tools_.copier.Continue(commands_);
      if (step % kStepsPerClockReading != 0 || !slice.IsOver()) continue;
      NoteProgress();
      return Wake::Now();
    }
    const std::string_view chunk = commands_.bytes().substr(0, kChunkBytes);
    if (chunk.empty() || (!holding_ && commands_.consumed() - settled_ >= kMostUnsettled)) {
      StartSettling();
      return Wake::Now();
    }
    Tell({"DATA", CountText(commands_.consumed()), chunk});
    commands_.Consume(chunk.size());
    if (slice.IsOver()) return Wake::Now();
  }
  return {};
}

void Export::StartSettling() {
  if (holding_) {
    const Stretch batch = tools_.copier.batch();
    Tell({"SEAL", CountText(commands_.consumed()), CountText(batch.size()),
          CountText(tools_.copier.CountKeys()), tools_.feeds.Describe(batch.AsSet())});
  }
  // Or a failover here could lose the record of an expiry, whose key the target never got.
  mark_ = tools_.commons.safekeeping.Begin();
  settled_ = commands_.consumed();
  Enter(Stage::kSettling);
}

// So a hold begins only when the replicas at both ends have just shown that they keep up.
void Export::AfterSettling() {
  if (holding_) return Enter(Stage::kCommitting);
  Enter(Stage::kCopying);
  if (!round_is_over_ || !commands_.bytes().empty()) return;

  const size_t changed = tools_.copier.changed_bytes();
  const bool shrinks = changed < std::exchange(round_bytes_, changed) / 4 * 3;
  if (changed <= kFewChanges || !shrinks || ++rounds_ > kMostRounds) {
    holding_ = true;
    tools_.router.Hold(tools_.copier.batch().AsSet());
    CopyLibraries();
  }
  tools_.copier.StartRound();
  round_is_over_ = false;
}

// An attempt that went unanswered may yet take effect, so this goes on until the move has ended.
Wake Export::Commit() {
  link_.reset();
  Proposer& proposer = tools_.proposer;
  waiting_for_ = "etcd has not confirmed the change of owner";
  if (!proposer.ready()) return proposer.wake();

  SlotMap map = tools_.commons.view.topology().slots;
  Holding& target = map[move_.target];
  target.leftovers &= ~move_.slots.AsSet();
  if (const auto slot = tools_.copier.abandoned()) target.leftovers.set(*slot);
  const Stretch batch = tools_.copier.batch();
  HandOver(map, {move_.source, move_.target, batch}, move_.home);
  Goal goal = tools_.ledger.goal();
  goal.moved += batch.size();
  if (CountSlotsToMove(map, goal.shards) == 0) goal.shards.clear();

  Etcd::Transaction transaction = tools_.ledger.Unchanged();
  RequireTerms(transaction, move_);
  transaction.Put(std::string(kSlotsKey), FormatSlotMap(map));
  transaction.Put(std::string(kGoalKey), goal.Format());
  transaction.Delete(std::string(kMoveKey));
  proposer.Propose(std::move(transaction));
  return {};
}

}  // namespace keybell::cluster
