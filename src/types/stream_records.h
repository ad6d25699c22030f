#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/function_ref.h"
#include "types/sorted_runs.h"
#include "types/stream_block.h"

namespace keybell {

struct CompactionCursor;

// Which of the oldest records to remove. Set one of the two bounds.
struct TrimRule {
  size_t max_length = SIZE_MAX;
  StreamId min_id;
  bool whole_blocks_only = false;
  // Trimming stops before a block whose records would take their number past this.
  size_t limit = SIZE_MAX;
};

// A stream's records, and the counters that outlive them. A copy shares nearly all their memory.
class StreamRecords {
  using Blocks = SortedRuns<StreamBlock>;

 public:
  // At a record or, when false, beyond the ends. Any change to the records invalidates it.
  class Cursor {
   public:
    explicit operator bool() const { return static_cast<bool>(block_); }
    StreamId id() const { return block_->IdAt(index_); }
    StreamRecord record() const { return block_->RecordAt(index_); }
    size_t bytes() const { return block_->SizeAt(index_); }
    size_t records_in_block() const { return block_->live_count(); }

    void Next() {
      ++index_;
      SkipRemoved();
    }
    void Previous();

   private:
    friend class StreamRecords;

    void SkipRemoved() {
      while (index_ < block_->end() && !block_->IsLive(index_)) ++index_;
      if (index_ < block_->end()) return;
      block_.Next();
      if (block_) index_ = block_->first_live();
    }

    Blocks::Cursor block_;
    size_t index_ = 0;
  };

  // Consecutive records, counted before they are read.
  struct Range {
    template <typename Visit>
    void ForEach(const Visit& visit) const {
      Cursor cursor = start;
      for (size_t i = 0; i < size; ++i, backwards ? cursor.Previous() : cursor.Next()) {
        visit(cursor.record());
      }
    }

    Cursor start;
    size_t size = 0;
    bool backwards = false;
  };

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t block_count() const { return blocks_.size(); }
  // What the present records take, without spare room.
  size_t bytes() const { return bytes_; }
  size_t memory() const { return block_memory_ + blocks_.memory(); }

  // 0-0 without records.
  StreamId first_id() const { return empty() ? StreamId() : First().id(); }
  // New records lie above this, whether or not its own is still there.
  StreamId last_id() const { return last_id_; }
  // Trimming does not count as deleting.
  StreamId max_deleted_id() const { return max_deleted_id_; }
  uint64_t added() const { return added_; }

  Cursor First() const;
  Cursor Last() const;
  Cursor Find(StreamId id) const;
  // At most `limit` of the records from `low` to `high`, both included.
  Range Ascending(StreamId low, StreamId high, size_t limit) const;
  Range Descending(StreamId low, StreamId high, size_t limit) const;
  Range After(StreamId id, size_t limit) const;

  // The ID for a record made at `now`: above last_id() even if the clock has stepped back, which
  // therefore must not be the highest of all.
  StreamId NextId(uint64_t now) const {
    return now > last_id_.time ? StreamId{now, 0} : *last_id_.Next();
  }
  // `id` must be above last_id().
  void Append(StreamId id, FieldList fields);
  bool Delete(StreamId id);
  // From now on, Delete frees memory before a whole block has gone. Approximate trimming then
  // stops at other records than Redis's would.
  void KeepTight() { tight_ = true; }
  // These return how many records went.
  size_t Trim(const TrimRule& rule);
  // Goes record by record, no further than `through`, and keeps those that `release` refuses.
  size_t Trim(const TrimRule& rule, StreamId through, FunctionRef<bool(StreamId)> release);

  // `last_id` must not be below that of a record.
  void SetCounters(StreamId last_id, uint64_t added, StreamId max_deleted_id);

  // As Object::Compact.
  bool Compact(Compactor& compactor, CompactionCursor& cursor);

 private:
  Cursor Seek(StreamId id) const;
  bool CoversBlock(const TrimRule& rule, const StreamBlock& block) const;
  void Remove(StreamBlock& block, size_t index);
  // Keeps the totals right while `edit` changes the block.
  template <typename Edit>
  void Recount(StreamBlock& block, const Edit& edit);
  void EraseBlock(const Blocks::Cursor& block);

  Blocks blocks_;  // each has a live record
  size_t size_ = 0;
  size_t bytes_ = 0;
  size_t block_memory_ = 0;
  StreamId last_id_;
  StreamId max_deleted_id_;
  uint64_t added_ = 0;
  bool tight_ = false;
};

}  // namespace keybell
