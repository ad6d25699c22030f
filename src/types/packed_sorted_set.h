#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "types/scored_member.h"
#include "types/value.h"

namespace keybell {

// Reads a small sorted set: a byte that counts the members, and then each in order. A member is a
// byte with the name's size, the score, and the name. The score takes four bytes if a float holds
// it, and otherwise eight, which the first byte's top bit tells.
class PackedSortedSet {
 public:
  static constexpr size_t kMaxMembers = 128;
  static constexpr size_t kMaxNameSize = 64;

  struct Place {
    size_t rank;
    size_t offset;
  };
  struct Found : Place {
    double score;
  };

  explicit PackedSortedSet(std::string_view bytes) : bytes_(bytes) {}

  size_t size() const { return bytes_.empty() ? 0 : static_cast<uint8_t>(bytes_[0]); }
  std::optional<Found> Find(std::string_view name) const;
  size_t CountBefore(ScoreCut cut) const;
  size_t CountBefore(NameCut cut) const;
  void Walk(size_t first, size_t count, Direction direction, MemberVisitor visit) const;

  // These edit a packed value. A name must not lie in it, and the result must be within the limits.
  static void Insert(Value& value, ScoredMember member);
  static void Rescore(Value& value, Place place, ScoredMember member);
  static void Erase(Value& value, Place place, size_t count);
  static void EraseRanks(Value& value, size_t first, size_t count);
  // For an empty value, and members that are in order.
  static void Fill(Value& value, std::span<const ScoredMember> members);

 private:
  // The first member from `place` on that fails `before`, or the end.
  template <typename Before>
  Place Seek(Place place, const Before& before) const;
  Place Skip(Place place, size_t count) const;
  Place PlaceFor(ScoredMember member) const;
  static void InsertAt(Value& value, size_t offset, ScoredMember member);

  std::string_view bytes_;
};

}  // namespace keybell
