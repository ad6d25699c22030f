#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/numbers.h"
#include "base/random.h"
#include "types/value.h"

namespace keybell {

// Distinct strings, in one of three forms. A set moves only down this list:
//
//   PackedIntegers   a few integers, in numeric order
//   PackedRecords    a few short members, in the order they were added
//   a hash table
class Set {
 public:
  static constexpr Type kType = Type::kSet;
  // Redis's defaults, so that whatever has an order there has it here.
  static constexpr size_t kMaxIntegers = 512;
  static constexpr size_t kMaxPackedMembers = 128;
  static constexpr size_t kMaxPackedMemberSize = 64;

  using Members = std::span<const std::string_view>;

  // A member's text, which is valid until the set changes.
  class Element {
   public:
    explicit Element(std::string_view text) : data_(text.data()), size_(text.size()) {}
    explicit Element(int64_t number) : size_(WriteInteger(digits_, number) - digits_) {}

    operator std::string_view() const { return {data_ != nullptr ? data_ : digits_, size_}; }

   private:
    char digits_[kMaxNumberSize];
    const char* data_ = nullptr;
    size_t size_ = 0;
  };

  Set() = default;
  explicit Set(Value value) : value_(value) {}
  const Value& value() const { return value_; }

  size_t size() const;
  std::string_view encoding() const;

  bool Contains(std::string_view member) const;
  // Says of each member in turn whether it is there. Quicker than asking for one at a time.
  void ContainsEach(Members members, FunctionRef<void(size_t index, bool present)> visit) const;

  // The views that these three give last only as long as the call of `visit`: an integer's text is
  // not stored.
  void ForEach(FunctionRef<void(std::string_view)> visit) const;
  // Stops when `visit` returns false. It may overwrite the batch.
  void ForEachBatch(FunctionRef<bool(std::span<std::string_view>)> visit) const;
  // See HashTable::Scan. A packed set is visited in one call.
  uint64_t Scan(uint64_t cursor, FunctionRef<void(std::string_view)> visit) const;

  std::vector<Element> Elements() const;
  // Each member is equally likely. There must be one.
  Element Sample(Random& random) const;

  // These return how many members came or went. What is added must not lie in this set.
  bool Add(std::string_view member);
  size_t AddAll(Members members);
  // For an empty set. If they are few, the members keep their order even if they are integers.
  size_t FillInOrder(Members members);
  // For an empty set.
  size_t FillWithIntegers(std::span<const int64_t> numbers);
  bool Erase(std::string_view member);
  size_t EraseAll(Members members);
  // For an empty set that is about to get this many members.
  void Reserve(size_t count);
  void Clear();

 private:
  bool EditsInBulk() const { return value_.boxed() && value_.log() == nullptr; }
  size_t AddToPacked(Members members);
  void SpellOutIntegers();
  void MoveToTable();

  Value value_;
};

}  // namespace keybell
