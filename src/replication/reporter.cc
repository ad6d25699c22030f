#include "replication/reporter.h"

#include <string>
#include <vector>

namespace keybell {

void Reporter::Restart() {
  unsynced_.clear();
  synced_ = asked_to_ = sync_asked_to_ = std::nullopt;
  logged_ = 0;
  next_at_ = 0;
}

void Reporter::Hear(Applier::Question question) {
  if (question == Applier::Question::kNone) return;
  // Redis asks in the same way for WAIT and for WAITAOF.
  asked_to_ = sync_asked_to_ = history_.offset();
  if (question == Applier::Question::kSynced) log_.writer().HurrySync();
}

void Reporter::FollowSyncs() {
  constexpr size_t kMostMarks = 4096;
  if (!log_.complete()) {
    unsynced_.clear();
    synced_.reset();
    return;
  }
  if (engine_.journal().pending().empty()) {
    const uint64_t changes = engine_.journal().position();
    if (!unsynced_.empty() &&
        (unsynced_.back().changes == changes || unsynced_.size() == kMostMarks)) {
      unsynced_.pop_back();
    }
    unsynced_.push_back({changes, history_.written()});
  }
  while (!unsynced_.empty() && unsynced_.front().changes <= log_.writer().synced_changes()) {
    synced_ = unsynced_.front().offset;
    unsynced_.pop_front();
  }
}

Wake Reporter::Report(Client& link, int64_t now) {
  const std::optional<uint64_t> synced_before = synced_;
  FollowSyncs();
  // A log that is only being started would not survive a crash.
  if (log_.complete() || !log_.wanted()) logged_ = history_.written();
  const bool answers = asked_to_ && logged_ >= *asked_to_;
  const bool has_synced = sync_asked_to_ && synced_ != synced_before;
  if (now < next_at_ && !answers && !has_synced) return {.steady = next_at_};
  if (answers) asked_to_.reset();
  if (synced_ >= sync_asked_to_) sync_asked_to_.reset();
  next_at_ = now + kMicrosPerSecond;

  std::vector<std::string> words = {"REPLCONF", "ACK", std::to_string(logged_)};
  if (synced_) words.insert(words.end(), {"FACK", std::to_string(*synced_)});
  link.reply().BulkArray(words);
  engine_.clients().Attend(link);
  if (engine_.holds().sync_demanded()) engine_.holds().AwaitSync(link);
  return {.steady = next_at_};
}

}  // namespace keybell
