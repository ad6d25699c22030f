#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "commands/hashes/field_effects.h"
#include "engine/call.h"
#include "types/hash.h"

namespace keybell {

// Gives fields of a hash one deadline, and commits that as one event. kNever removes their
// deadlines, and one that has passed deletes them.
class DeadlineChange {
 public:
  DeadlineChange(const Call& call, Handle<Hash>& hash, int64_t deadline)
      : call_(call), hash_(hash), deadline_(deadline), deletes_(call.db.HasPassed(deadline)) {}

  bool deletes() const { return deletes_; }

  // `name` must last until Commit, and `field` is what it names. Returns whether it changed.
  bool Apply(std::string_view name, const Field& field) {
    if (deadline_ == kNever) {
      if (field.deadline == kNever) return false;
      LogFields(call_, Words{name, field.value}, kNever);
    } else if (call_.logging()) {
      logged_names_.push_back(name);
    }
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
    LogFieldDeadline(call_, logged_names_, deadline_);
    hash_.Commit(deletes_ ? Event::kHdel : Event::kHexpire, {.deadline = deadline_});
  }

 private:
  const Call& call_;
  Handle<Hash>& hash_;
  int64_t deadline_;
  bool deletes_;
  bool changed_ = false;
  std::vector<std::string_view> logged_names_;
};

}  // namespace keybell
