#include "types/hash.h"

#include <algorithm>
#include <memory>

#include "types/draft.h"
#include "types/field_table.h"
#include "types/name_index.h"
#include "types/timed_fields.h"
#include "types/warmed.h"

namespace keybell {
namespace {

bool IsTable(const Value& value) {
  return value.boxed() && dynamic_cast<const FieldTable*>(&value.object()) != nullptr;
}

}  // namespace

void Hash::GetEach(std::span<const std::string_view> names,
                   FunctionRef<void(std::optional<std::string_view>)> visit) const {
  if (value_.boxed()) {
    ForEachWarmed(boxed(), names, 1, [&](size_t i, uint64_t /*memo*/) { visit(Get(names[i])); });
  } else {
    for (const std::string_view name : names) visit(Get(name));
  }
}

uint64_t Hash::Scan(uint64_t cursor, FunctionRef<void(const Field&)> visit) const {
  if (value_.boxed()) {
    if (!hides_fields()) return boxed().Scan(cursor, visit);
    return boxed().Scan(cursor, [&](const Field& field) {
      if (!IsHidden(field)) visit(field);
    });
  }
  PackedFields(value_).ForEach([&](const auto& record) { visit({record.name, record.value}); });
  return 0;
}

void Hash::ForEach(FunctionRef<void(const Field&)> visit) const {
  uint64_t cursor = 0;
  do {
    cursor = Scan(cursor, visit);
  } while (cursor != 0);
}

std::vector<Field> Hash::Elements() const {
  std::vector<Field> fields;
  fields.reserve(size());
  ForEach([&](const Field& field) { fields.push_back(field); });
  return fields;
}

Field Hash::Sample(Random& random) const {
  while (value_.boxed()) {
    if (const Field field = boxed().Sample(random); !IsHidden(field)) return field;
  }
  const auto record = PackedFields(value_).At(random.Below(size()));
  return {record.name, record.value};
}

void Hash::MakeRoomForDeadlines() {
  if (value_.boxed()) return;
  if (auto timed = TimedFields::From(PackedFields(value_))) {
    value_.Box(std::move(timed));
  } else {
    MoveToTable();
  }
}

void Hash::MoveToTable() {
  auto table = std::make_unique<FieldTable>(size() + 1);
  ForEach([&](const Field& field) { table->Put(field); });
  value_.Box(std::move(table));
}

void Hash::LogRemoval(std::string_view name) const {
  if (const auto old = Get(name)) value_.log()->Removed(name, *old);
}

bool Hash::Put(const Field& field) {
  if (value_.log() != nullptr) [[unlikely]] {
    LogRemoval(field.name);
    value_.log()->Added(field.name, field.value);
  }
  if (field.deadline != kNever) MakeRoomForDeadlines();
  PutOutcome outcome = value_.boxed()
                           ? boxed().Put(field)
                           : PutPacked(value_, PackedFields(value_).Find(field.name), field);
  if (outcome == PutOutcome::kNoRoom) [[unlikely]] {
    MoveToTable();
    outcome = boxed().Put(field);
  }
  return outcome == PutOutcome::kAdded;
}

// Whether they are many, and make a packed hash just as they are.
bool Hash::CanPackAtOnce(std::span<const std::string_view> pairs) const {
  const size_t count = pairs.size() / 2;
  if (count < NameIndex::kWorthwhile || count > kMaxPackedFields || !value_.packed().empty() ||
      value_.log() != nullptr) {
    return false;
  }
  NameIndex names(count);
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const size_t longer = std::max(pairs[i].size(), pairs[i + 1].size());
    if (longer > kMaxPackedFieldSize || !names.Add(pairs[i])) return false;
  }
  return true;
}

template <typename DeadlineAt>
size_t Hash::PutEach(std::span<const std::string_view> pairs, const DeadlineAt& deadline_at) {
  size_t added = 0;
  const auto put = [&](size_t i) { added += Put({pairs[i], pairs[i + 1], deadline_at(i / 2)}); };
  const Draft draft(value_);
  size_t done = 0;
  // Only a table stays in place.
  for (; done < pairs.size() && !IsTable(value_); done += 2) put(done);
  if (done == pairs.size()) return added;
  ForEachWarmed(boxed(), pairs.subspan(done), 2,
                [&](size_t i, uint64_t /*memo*/) { put(done + i); });
  return added;
}

size_t Hash::PutAll(std::span<const std::string_view> pairs, int64_t deadline) {
  if (pairs.size() == 2) return Put({pairs[0], pairs[1], deadline});
  if (deadline == kNever && CanPackAtOnce(pairs) && PackedFields::AppendAll(value_, pairs)) {
    return pairs.size() / 2;
  }
  return PutEach(pairs, [deadline](size_t /*index*/) { return deadline; });
}

size_t Hash::PutAll(std::span<const std::string_view> pairs, std::span<const int64_t> deadlines) {
  const auto is_none = [](int64_t deadline) { return deadline == kNever; };
  if (std::ranges::all_of(deadlines, is_none)) return PutAll(pairs);
  if (auto timed = CanPackAtOnce(pairs) ? TimedFields::From(pairs, deadlines) : nullptr) {
    value_.Box(std::move(timed));
    return deadlines.size();
  }
  return PutEach(pairs, [deadlines](size_t index) { return deadlines[index]; });
}

void Hash::Reserve(size_t count) {
  if (count > kMaxPackedFields) value_.Box(std::make_unique<FieldTable>(count));
}

void Hash::SetDeadline(std::string_view name, int64_t deadline) {
  if (deadline != kNever) MakeRoomForDeadlines();
  if (!value_.boxed() || boxed().SetDeadline(name, deadline)) return;
  MoveToTable();
  boxed().SetDeadline(name, deadline);
}

bool Hash::Erase(std::string_view name) {
  if (value_.log() != nullptr) LogRemoval(name);
  if (value_.boxed()) return boxed().Erase(name);
  const auto record = PackedFields(value_).Find(name);
  if (record) PackedFields::Erase(value_, *record);
  return record.has_value();
}

}  // namespace keybell
