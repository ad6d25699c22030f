#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "types/boxed_hash.h"
#include "types/packed_fields.h"
#include "types/value.h"

namespace keybell {

// Fields, each with a value and perhaps a deadline, in one of three forms. A hash moves only down
// this list:
//
//   PackedFields   a few short fields without deadlines, in the order they were added
//   TimedFields    the same with deadlines
//   FieldTable
//
// A hash knows no clock: the keyspace removes the fields that are due before a command sees it or,
// where it may not, has them hidden.
class Hash {
 public:
  static constexpr Type kType = Type::kHash;

  using Element = Field;

  Hash() = default;
  explicit Hash(Value value) : value_(value) {}
  // For reading, as if it lacked the fields with a deadline before `hidden_before`.
  Hash(Value value, int64_t hidden_before) : value_(value), hidden_before_(hidden_before) {}
  // With any hidden fields.
  const Value& value() const { return value_; }

  size_t size() const {
    if (!value_.boxed()) return PackedFields(value_).size();
    return boxed().size() - (hides_fields() ? boxed().CountDue(hidden_before_ - 1) : 0);
  }

  [[gnu::always_inline]] std::optional<Field> Find(std::string_view name) const {
    if (value_.boxed()) {
      std::optional<Field> field = boxed().Find(name);
      if (field && IsHidden(*field)) field.reset();
      return field;
    }
    const auto record = PackedFields(value_).Find(name);
    return record ? std::optional(Field{record->name, record->value}) : std::nullopt;
  }
  [[gnu::always_inline]] std::optional<std::string_view> Get(std::string_view name) const {
    const auto field = Find(name);
    return field ? std::optional(field->value) : std::nullopt;
  }
  // Gives the value for each name in turn. Quicker than asking for one at a time.
  void GetEach(std::span<const std::string_view> names,
               FunctionRef<void(std::optional<std::string_view>)> visit) const;

  void ForEach(FunctionRef<void(const Field&)> visit) const;
  // See HashTable::Scan. A small hash is visited in one call.
  uint64_t Scan(uint64_t cursor, FunctionRef<void(const Field&)> visit) const;
  std::vector<Field> Elements() const;
  // Each field is equally likely. There must be one.
  Field Sample(Random& random) const;

  // The arguments of these must not lie in this hash.

  // Replaces the value and the deadline. Returns whether the field is new.
  bool Put(const Field& field);
  // The same for names and values in turn. Returns how many fields are new.
  size_t PutAll(std::span<const std::string_view> pairs, int64_t deadline = kNever);
  // The same with a deadline for each field.
  size_t PutAll(std::span<const std::string_view> pairs, std::span<const int64_t> deadlines);
  // For an empty hash that is about to get this many fields.
  void Reserve(size_t count);
  // The field must be there. kNever removes its deadline.
  void SetDeadline(std::string_view name, int64_t deadline);
  bool Erase(std::string_view name);

 private:
  static constexpr int64_t kNoneHidden = INT64_MIN;

  BoxedHash& boxed() const { return value_.object<BoxedHash>(); }
  bool hides_fields() const { return hidden_before_ != kNoneHidden; }
  bool IsHidden(const Field& field) const { return field.deadline < hidden_before_; }
  void LogRemoval(std::string_view name) const;
  bool CanPackAtOnce(std::span<const std::string_view> pairs) const;
  template <typename DeadlineAt>
  size_t PutEach(std::span<const std::string_view> pairs, const DeadlineAt& deadline_at);
  void MakeRoomForDeadlines();
  void MoveToTable();

  Value value_;
  int64_t hidden_before_ = kNoneHidden;
};

}  // namespace keybell
