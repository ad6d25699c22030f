#include "cluster/moves/slot_copier.h"

#include <memory>
#include <utility>

namespace keybell::cluster {

void SlotCopier::Start(Stretch slots) {
  batch_ = slots;
  abandoned_.reset();
  flushed_ = false;
  scanned_ = 0;
  cursor_ = scanned_bytes_ = changed_bytes_ = 0;
  begun_.reset();
  // A key that exists has a BeforeChange before any edit, also those that raise no event.
  keyspace_.observers().Listen(*this, {.events = {Event::kNew}, .before_change = true});
}

void SlotCopier::Stop() {
  keyspace_.observers().Listen(*this, {});
  pieces_.reset();
  // With no size at all, eviction would pause until they are freed.
  for (Keys* keys : {&due_, &changed_}) {
    if (!keys->empty()) keyspace_.disposer().Dispose(std::make_shared<Keys>(std::move(*keys)), 1);
    keys->clear();
  }
}

void SlotCopier::BeforeChange(const Database& /*db*/, const Entry& entry) {
  if (begun_[SlotOf(entry.key())]) NoteChange(entry.key(), SizeOfKey(entry));
}

void SlotCopier::AfterChange(const Change& change) {
  constexpr size_t kUsualSize = 128;
  if (begun_[SlotOf(change.key)]) NoteChange(change.key, kUsualSize);
}

void SlotCopier::NoteChange(std::string_view key, size_t size) {
  if (const auto due = due_.find(key); due != due_.end()) {
    if (due != due_.begin() || !pieces_) return;
    pieces_.reset();
    due_.erase(due);
  }
  const auto place = changed_.lower_bound(key);
  if (place != changed_.end() && *place == key) return;
  changed_.emplace_hint(place, key);
  changed_bytes_ += size;
}

bool SlotCopier::Continue(CommandQueue& out) {
  if (!due_.empty()) {
    CopyFirstDue(out);
  } else if (scanned_ < batch_.size()) {
    Scan(out);
  } else {
    return false;
  }
  return true;
}

void SlotCopier::StartRound() {
  std::swap(due_, changed_);
  changed_bytes_ = 0;
}

void SlotCopier::Scan(CommandQueue& out) {
  const Slot slot = batch_[scanned_];
  if (!begun_[slot]) {
    if (scanned_bytes_ >= kBatchBytes) return EndBatchBefore(scanned_);
    begun_.set(slot);
    slot_start_ = out.total();
  }
  bool met_huge = false;
  cursor_ = table().OfSlot(slot).Scan(cursor_, [&](const Entry* entry) {
    const size_t size = SizeOfKey(*entry);
    scanned_bytes_ += size;
    met_huge |= size >= kHugeValue;
    if (changed_.contains(entry->key())) return;
    if (NeedsPieces(*entry)) {
      due_.emplace(entry->key());
    } else {
      CopyWhole(*entry, out);
    }
  });
  if (met_huge && scanned_ > 0) {
    if (out.total() > slot_start_) abandoned_ = slot;
    begun_.reset(slot);
    return EndBatchBefore(scanned_);
  }
  if (met_huge) EndBatchBefore(1);
  if (cursor_ == 0) ++scanned_;
}

void SlotCopier::EndBatchBefore(int index) { batch_ = batch_.Head(index); }

void SlotCopier::CopyFirstDue(CommandQueue& out) {
  const std::string& key = *due_.begin();
  if (begun_[SlotOf(key)]) {
    const Entry* entry = table().Find(key);
    if (entry == nullptr) {
      out.Add({"DEL", key});
    } else if (!pieces_ && !NeedsPieces(*entry)) {
      CopyWhole(*entry, out);
    } else {
      if (!pieces_) pieces_.emplace();
      if (!pieces_->Continue(*entry, out)) return;
    }
  }
  pieces_.reset();
  due_.erase(due_.begin());
}

size_t SlotCopier::CountKeys() const {
  size_t keys = 0;
  for (int i = 0; i < batch_.size(); ++i) keys += table().OfSlot(batch_[i]).size();
  return keys;
}

}  // namespace keybell::cluster
