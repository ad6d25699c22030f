#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "types/boxed_hash.h"
#include "types/packed_fields.h"

namespace keybell {

// A small hash whose fields can have deadlines: PackedFields in a block of their own, with six
// bytes of deadline at the end of each value.
class TimedFields final : public BoxedHash {
 public:
  // With the same fields. Null if they do not fit.
  static std::unique_ptr<TimedFields> From(const PackedFields& fields);
  // The same for short names, all different, and short values in turn, with a deadline for each.
  static std::unique_ptr<TimedFields> From(std::span<const std::string_view> pairs,
                                           std::span<const int64_t> deadlines);

  TimedFields() = default;
  TimedFields(const TimedFields&) = delete;
  TimedFields& operator=(const TimedFields&) = delete;
  ~TimedFields() override;

  size_t size() const override { return records().size(); }
  std::optional<Field> Find(std::string_view name) const override;
  uint64_t Scan(uint64_t cursor, FunctionRef<void(const Field&)> visit) const override;
  Field Sample(Random& random) const override;
  size_t CountDue(int64_t through) const override;
  bool AllDue(int64_t through) const override { return CountDue(through) == size(); }

  PutOutcome Put(const Field& field) override;
  bool SetDeadline(std::string_view name, int64_t deadline) override;
  bool Erase(std::string_view name) override;

  std::unique_ptr<Object> Clone() const override;
  size_t memory() const override;
  std::string_view encoding() const override { return "listpackex"; }
  bool Prefetch(std::string_view element, int step, uint64_t& memo) const override;
  bool Compact(Compactor& compactor, CompactionCursor& cursor) override;
  bool relocatable() const override { return true; }
  int64_t next_deadline() const override;
  std::vector<std::string> RemoveDue(int64_t through, size_t limit, ElementLog* log) override;

 private:
  class Editor;

  PackedFields records() const { return PackedFields(Value(bytes_, size_, false)); }
  // Call after a field's deadline has changed. kNever also stands for a field that is absent.
  void NoteChange(int64_t old_deadline, int64_t deadline);
  void Count(int64_t deadline);

  char* bytes_ = nullptr;
  // One word, which keeps the object in the allocator's 32-byte class.
  uint64_t size_ : 16 = 0;
  uint64_t next_deadline_ : 48 = (uint64_t{1} << 48) - 1;  // stored as a field's is
};

}  // namespace keybell
