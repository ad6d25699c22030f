#include "types/packed_sorted_set.h"

#include <bit>
#include <cfloat>

namespace keybell {
namespace {

constexpr uint8_t kWideScore = 0x80;
constexpr PackedSortedSet::Place kStart{.rank = 0, .offset = 1};

// By its bits, which is quicker than converting it there and back.
bool FitsFloat(double score) {
  constexpr int kDigitsLost = DBL_MANT_DIG - FLT_MANT_DIG;
  constexpr auto kLeast = std::bit_cast<uint64_t>(double{FLT_MIN});
  constexpr auto kMost = std::bit_cast<uint64_t>(double{FLT_MAX});
  const uint64_t size = std::bit_cast<uint64_t>(score) & INT64_MAX;
  return size == 0 || (size >= kLeast && size <= kMost && size % (1 << kDigitsLost) == 0);
}

size_t EncodedSize(const ScoredMember& member) {
  return 1 + (FitsFloat(member.score) ? sizeof(float) : sizeof(double)) + member.name.size();
}

// Returns its end.
[[gnu::always_inline]] inline char* Encode(char* to, const ScoredMember& member) {
  const bool narrow = FitsFloat(member.score);
  *to++ = static_cast<char>(member.name.size() | (narrow ? 0 : kWideScore));
  if (narrow) {
    // Adding zero drops the sign of -0, as Redis does in its small sets.
    Store(to, static_cast<float>(member.score) + 0.0F);
  } else {
    Store(to, member.score);
  }
  return CopyTo(to + (narrow ? sizeof(float) : sizeof(double)), member.name);
}

bool IsWide(const char* at) { return (*at & kWideScore) != 0; }

std::string_view NameAt(const char* at) {
  const size_t head = static_cast<uint8_t>(*at);
  return {at + 1 + sizeof(float) + head / kWideScore * sizeof(float), head % kWideScore};
}

double ScoreAt(const char* at) { return IsWide(at) ? Load<double>(at + 1) : Load<float>(at + 1); }

ScoredMember MemberAt(const char* at) { return {NameAt(at), ScoreAt(at)}; }

size_t SizeAt(const char* at) { return NameAt(at).end() - at; }

}  // namespace

template <typename Before>
inline PackedSortedSet::Place PackedSortedSet::Seek(Place place, const Before& before) const {
  for (; place.offset < bytes_.size(); ++place.rank) {
    const char* at = bytes_.data() + place.offset;
    if (!before(at)) break;
    place.offset += SizeAt(at);
  }
  return place;
}

PackedSortedSet::Place PackedSortedSet::Skip(Place place, size_t count) const {
  return Seek(place, [&count](const char*) { return count-- > 0; });
}

PackedSortedSet::Place PackedSortedSet::PlaceFor(ScoredMember member) const {
  return Seek(kStart, [member](const char* at) { return MemberAt(at) < member; });
}

std::optional<PackedSortedSet::Found> PackedSortedSet::Find(std::string_view name) const {
  const Place place = Seek(kStart, [name](const char* at) { return !SameBytes(NameAt(at), name); });
  if (place.offset >= bytes_.size()) return std::nullopt;
  return Found{place, ScoreAt(bytes_.data() + place.offset)};
}

size_t PackedSortedSet::CountBefore(ScoreCut cut) const {
  return Seek(kStart, [cut](const char* at) { return cut.Follows(ScoreAt(at)); }).rank;
}

size_t PackedSortedSet::CountBefore(NameCut cut) const {
  return Seek(kStart, [cut](const char* at) { return cut.Follows(NameAt(at)); }).rank;
}

void PackedSortedSet::Walk(size_t first, size_t count, Direction direction,
                           MemberVisitor visit) const {
  const char* members[kMaxMembers];
  size_t offset = Skip(kStart, first).offset;
  for (size_t i = 0; i < count; ++i) {
    members[direction == Direction::kAscending ? i : count - 1 - i] = bytes_.data() + offset;
    offset += SizeAt(bytes_.data() + offset);
  }
  for (size_t i = 0; i < count; ++i) visit(MemberAt(members[i]));
}

void PackedSortedSet::InsertAt(Value& value, size_t offset, ScoredMember member) {
  if (value.packed().empty()) {
    char* to = value.Splice(0, 0, 1 + EncodedSize(member));
    *to = 1;
    Encode(to + 1, member);
    return;
  }
  Encode(value.Splice(offset, 0, EncodedSize(member)), member);
  ++*reinterpret_cast<uint8_t*>(value.packed_data());
}

void PackedSortedSet::Insert(Value& value, ScoredMember member) {
  InsertAt(value, PackedSortedSet(value.packed()).PlaceFor(member).offset, member);
}

void PackedSortedSet::Fill(Value& value, std::span<const ScoredMember> members) {
  if (members.empty()) return;
  size_t size = 1;
  for (const ScoredMember& member : members) size += EncodedSize(member);
  char* to = value.Splice(0, 0, size);
  *to++ = static_cast<char>(members.size());
  for (const ScoredMember& member : members) to = Encode(to, member);
}

// Only the members between the old place and the new one move.
void PackedSortedSet::Rescore(Value& value, Place place, ScoredMember member) {
  const size_t from = place.offset;
  const size_t old_size = SizeAt(value.packed_data() + from);
  const size_t size = EncodedSize(member);
  size_t to = PackedSortedSet(value.packed()).PlaceFor(member).offset;
  if (size != old_size) value.Splice(from, old_size, size);
  char* bytes = value.packed_data();
  if (to > from) {
    to -= old_size;
    std::memmove(bytes + from, bytes + from + size, to - from);
  } else {
    std::memmove(bytes + to + size, bytes + to, from - to);
  }
  Encode(bytes + to, member);
}

void PackedSortedSet::Erase(Value& value, Place place, size_t count) {
  const PackedSortedSet set(value.packed());
  const size_t left = set.size() - count;
  if (left == 0) return value.Pack({});
  value.Splice(place.offset, set.Skip(place, count).offset - place.offset, 0);
  *value.packed_data() = static_cast<char>(left);
}

void PackedSortedSet::EraseRanks(Value& value, size_t first, size_t count) {
  Erase(value, PackedSortedSet(value.packed()).Skip(kStart, first), count);
}

}  // namespace keybell
