#include "types/timed_fields.h"

#include <algorithm>

#include "base/compactor.h"
#include "base/memory.h"
#include "types/draft.h"

namespace keybell {
namespace {

using Record = PackedFields::Record;

// The low bytes of kNever are all ones, and stand for it.
constexpr size_t kDeadlineSize = 6;
constexpr int64_t kStoredNever = (int64_t{1} << (8 * kDeadlineSize)) - 1;

bool Fits(int64_t deadline) {
  return deadline == kNever || (deadline >= 0 && deadline < kStoredNever);
}

std::string_view BytesOf(const int64_t& deadline) {
  return {reinterpret_cast<const char*>(&deadline), kDeadlineSize};
}

Field FieldOf(const Record& record) {
  const std::string_view value(record.value.data(), record.value.size() - kDeadlineSize);
  const int64_t stored = Load<uint32_t>(value.end()) | int64_t{Load<uint16_t>(value.end() + 4)}
                                                           << 32;
  return {record.name, value, stored == kStoredNever ? kNever : stored};
}

PutOutcome PutTimed(Value& packed, const std::optional<Record>& old, const Field& field) {
  if (!Fits(field.deadline)) return PutOutcome::kNoRoom;
  return PutPacked(packed, old, field, BytesOf(field.deadline));
}

}  // namespace

// Gives the block as a Value. It is apart so that a hash needs no second vtable pointer.
class TimedFields::Editor final : private ValueHome {
 public:
  explicit Editor(TimedFields& owner)
      : owner_(owner), packed_(owner.bytes_, owner.size_, false, this) {}

  Value& packed() { return packed_; }

 private:
  char* Resize(void*& /*block*/, size_t size, size_t /*keep*/, bool /*boxed*/) override {
    owner_.size_ = size;
    return owner_.bytes_ = static_cast<char*>(Reallocate(owner_.bytes_, std::max<size_t>(size, 1)));
  }
  void Discard(std::unique_ptr<Object> /*object*/) override {}

  TimedFields& owner_;
  Value packed_;
};

std::unique_ptr<TimedFields> TimedFields::From(const PackedFields& fields) {
  auto timed = std::make_unique<TimedFields>();
  bool fits = true;
  {
    Editor editor(*timed);
    const Draft draft(editor.packed());
    fields.ForEach([&](const Record& record) {
      const Field field{record.name, record.value};
      fits &= PutTimed(editor.packed(), std::nullopt, field) == PutOutcome::kAdded;
    });
  }
  return fits ? std::move(timed) : nullptr;
}

std::unique_ptr<TimedFields> TimedFields::From(std::span<const std::string_view> pairs,
                                               std::span<const int64_t> deadlines) {
  auto timed = std::make_unique<TimedFields>();
  if (!std::ranges::all_of(deadlines, Fits) ||
      !PackedFields::AppendAll(Editor(*timed).packed(), pairs, kDeadlineSize)) {
    return nullptr;
  }
  auto deadline = deadlines.begin();
  char* const bytes = timed->bytes_;
  int64_t earliest = kNever;
  timed->records().ForEach([&](const Record& record) {
    CopyTo(bytes + (record.value.end() - kDeadlineSize - bytes), BytesOf(*deadline));
    earliest = std::min(earliest, *deadline++);
  });
  timed->Count(earliest);
  return timed;
}

TimedFields::~TimedFields() { Free(bytes_); }

std::optional<Field> TimedFields::Find(std::string_view name) const {
  const auto record = records().Find(name);
  return record ? std::optional(FieldOf(*record)) : std::nullopt;
}

uint64_t TimedFields::Scan(uint64_t /*cursor*/, FunctionRef<void(const Field&)> visit) const {
  records().ForEach([&](const Record& record) { visit(FieldOf(record)); });
  return 0;
}

Field TimedFields::Sample(Random& random) const {
  return FieldOf(records().At(random.Below(size())));
}

size_t TimedFields::CountDue(int64_t through) const {
  size_t due = 0;
  records().ForEach([&](const Record& record) { due += FieldOf(record).deadline <= through; });
  return due;
}

int64_t TimedFields::next_deadline() const {
  const auto stored = static_cast<int64_t>(next_deadline_);
  return stored == kStoredNever ? kNever : stored;
}

void TimedFields::Count(int64_t deadline) {
  if (deadline < next_deadline()) next_deadline_ = deadline;
}

void TimedFields::NoteChange(int64_t old_deadline, int64_t deadline) {
  Count(deadline);
  if (old_deadline == kNever || old_deadline != next_deadline()) return;
  next_deadline_ = kStoredNever;
  records().ForEach([&](const Record& record) { Count(FieldOf(record).deadline); });
}

PutOutcome TimedFields::Put(const Field& field) {
  const auto old = records().Find(field.name);
  const int64_t old_deadline = old ? FieldOf(*old).deadline : kNever;
  const PutOutcome outcome = PutTimed(Editor(*this).packed(), old, field);
  if (outcome != PutOutcome::kNoRoom) NoteChange(old_deadline, field.deadline);
  return outcome;
}

bool TimedFields::SetDeadline(std::string_view name, int64_t deadline) {
  if (!Fits(deadline)) return false;
  const Field old = *Find(name);
  CopyTo(bytes_ + (old.value.end() - bytes_), BytesOf(deadline));
  NoteChange(old.deadline, deadline);
  return true;
}

bool TimedFields::Erase(std::string_view name) {
  const auto record = records().Find(name);
  if (!record) return false;
  const int64_t deadline = FieldOf(*record).deadline;
  PackedFields::Erase(Editor(*this).packed(), *record);
  NoteChange(deadline, kNever);
  return true;
}

std::vector<std::string> TimedFields::RemoveDue(int64_t through, size_t limit, ElementLog* log) {
  std::vector<std::string> names;
  while (names.size() < limit && next_deadline() != kNever && next_deadline() <= through) {
    const size_t first = names.size();
    records().ForEach([&](const Record& record) {
      if (names.size() < limit && FieldOf(record).deadline == next_deadline()) {
        names.emplace_back(record.name);
        if (log != nullptr) log->Removed(record.name, FieldOf(record).value);
      }
    });
    for (size_t i = first; i < names.size(); ++i) Erase(names[i]);
  }
  return names;
}

std::unique_ptr<Object> TimedFields::Clone() const {
  auto copy = std::make_unique<TimedFields>();
  Editor(*copy).packed().Pack({bytes_, size_});
  copy->next_deadline_ = next_deadline_;
  return copy;
}

size_t TimedFields::memory() const {
  return sizeof(*this) + (bytes_ != nullptr ? AllocatedSize(bytes_) : 0);
}

bool TimedFields::Prefetch(std::string_view /*element*/, int /*step*/, uint64_t& /*memo*/) const {
  constexpr size_t kLine = 64;
  const size_t reach = std::min<size_t>(size_, 8 * kLine);
  for (size_t offset = 0; offset < reach + kLine - 1; offset += kLine) {
    keybell::Prefetch(bytes_ + std::min(offset, reach));
  }
  return false;
}

bool TimedFields::Compact(Compactor& compactor, CompactionCursor& /*cursor*/) {
  bytes_ = compactor.Move(bytes_);
  return false;
}

}  // namespace keybell
