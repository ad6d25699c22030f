#pragma once

#include <cstdint>
#include <string_view>

#include "engine/call.h"
#include "types/hash.h"

namespace keybell {

// Gives fields of a hash one deadline, and commits that as one event. kNever removes their
// deadlines, and one that has passed deletes them.
class DeadlineChange {
 public:
  DeadlineChange(const Call& call, Handle<Hash>& hash, int64_t deadline)
      : hash_(hash), deadline_(deadline), deletes_(deadline <= call.now()) {}

  bool deletes() const { return deletes_; }

  // `name` must last until Commit, and the field must be there. Returns whether it changed.
  bool Apply(std::string_view name, int64_t old_deadline) {
    if (deadline_ == kNever && old_deadline == kNever) return false;
    if (deletes_) {
      hash_->Erase(name);
    } else {
      hash_->SetDeadline(name, deadline_);
    }
    hash_.Touched(name);
    return changed_ = true;
  }

  void Commit() {
    if (!changed_) return;
    if (deadline_ == kNever) return hash_.Commit(Event::kHpersist);
    hash_.Commit(deletes_ ? Event::kHdel : Event::kHexpire, {.deadline = deadline_});
  }

 private:
  Handle<Hash>& hash_;
  int64_t deadline_;
  bool deletes_;
  bool changed_ = false;
};

}  // namespace keybell
