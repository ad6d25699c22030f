#include "types/sorted_set.h"

#include <algorithm>

#include "base/numbers.h"
#include "types/large_sorted_set.h"
#include "types/packed_sorted_set.h"

namespace keybell {
namespace {

using Packed = PackedSortedSet;

bool HasShortName(ScoredMember member) { return member.name.size() <= Packed::kMaxNameSize; }

}  // namespace

inline LargeSortedSet& SortedSet::large() const { return value_.object<LargeSortedSet>(); }

OwnedValue SortedSet::Build(std::span<const ScoredMember> members) {
  OwnedValue built(kType);
  Value value = built.value();
  if (members.size() <= Packed::kMaxMembers && std::ranges::all_of(members, HasShortName)) {
    Packed::Fill(value, members);
  } else {
    auto set = std::make_unique<LargeSortedSet>(members.size());
    constexpr size_t kAhead = 8;
    for (size_t i = 0; i < members.size(); ++i) {
      uint64_t hash = 0;
      if (i + kAhead < members.size()) set->table().Prefetch(members[i + kAhead].name, 0, hash);
      set->Append(members[i]);
    }
    value.Box(std::move(set));
  }
  return built;
}

size_t SortedSet::size() const {
  return value_.boxed() ? large().table().size() : Packed(value_.packed()).size();
}

std::optional<double> SortedSet::ScoreOf(std::string_view name) const {
  if (value_.boxed()) {
    if (const RankedMember* member = large().table().Find(name)) return member->score();
  } else if (const auto found = Packed(value_.packed()).Find(name)) {
    return found->score;
  }
  return std::nullopt;
}

std::optional<SortedSet::Standing> SortedSet::StandingOf(std::string_view name) const {
  if (value_.boxed()) {
    if (const RankedMember* member = large().table().Find(name)) {
      return Standing{large().tree().RankOf(member), member->score()};
    }
  } else if (const auto found = Packed(value_.packed()).Find(name)) {
    return Standing{found->rank, found->score};
  }
  return std::nullopt;
}

size_t SortedSet::CountBefore(ScoreCut cut) const {
  return value_.boxed() ? large().tree().CountBefore(cut)
                        : Packed(value_.packed()).CountBefore(cut);
}

size_t SortedSet::CountBefore(NameCut cut) const {
  return value_.boxed() ? large().tree().CountBefore(cut)
                        : Packed(value_.packed()).CountBefore(cut);
}

void SortedSet::Walk(size_t first, size_t count, Direction direction, MemberVisitor visit) const {
  if (value_.boxed()) return large().tree().Walk(first, count, direction, visit);
  Packed(value_.packed()).Walk(first, count, direction, visit);
}

bool SortedSet::WalkWhile(size_t first, size_t count,
                          FunctionRef<bool(const ScoredMember&)> visit) const {
  constexpr size_t kSlice = Packed::kMaxMembers;
  bool going = true;
  for (size_t done = 0; going && done < count; done += kSlice) {
    Walk(first + done, std::min(kSlice, count - done), Direction::kAscending,
         [&](const ScoredMember& member) { going = going && visit(member); });
  }
  return going;
}

uint64_t SortedSet::Scan(uint64_t cursor, MemberVisitor visit) const {
  if (value_.boxed()) {
    return large().table().Scan(cursor, [&](const RankedMember* member) { visit(member->view()); });
  }
  ForEach(visit);
  return 0;
}

void SortedSet::Update(std::string_view name, Decide decide) {
  ElementLog* log = value_.log();
  if (log == nullptr) return Rescore(name, decide);
  Rescore(name, [&](std::optional<double> old) {
    const std::optional<double> score = decide(old);
    if (score && old) log->Removed(name, NumberText(*old));
    if (score) log->Added(name, NumberText(*score));
    return score;
  });
}

void SortedSet::Rescore(std::string_view name, Decide decide) {
  if (value_.boxed()) {
    const uint64_t hash = HashBytes(name);
    if (RankedMember* member = large().table().Find(name, hash)) {
      if (const auto score = decide(member->score())) large().Rescore(member, *score);
    } else if (const auto score = decide(std::nullopt)) {
      large().Insert({name, *score}, hash);
    }
  } else if (const auto found = Packed(value_.packed()).Find(name)) {
    if (const auto score = decide(found->score)) Packed::Rescore(value_, *found, {name, *score});
  } else if (const auto score = decide(std::nullopt)) {
    const ScoredMember member{name, *score};
    if (size() < Packed::kMaxMembers && HasShortName(member)) return Packed::Insert(value_, member);
    Unpack();
    large().Insert(member, HashBytes(name));
  }
}

bool SortedSet::Erase(std::string_view name) {
  if (ElementLog* log = value_.log()) {
    if (const auto score = ScoreOf(name)) log->Removed(name, NumberText(*score));
  }
  if (value_.boxed()) return large().Erase(name);
  const auto found = Packed(value_.packed()).Find(name);
  if (found) Packed::Erase(value_, *found, 1);
  return found.has_value();
}

void SortedSet::EraseRanks(size_t first, size_t count) {
  if (ElementLog* log = value_.log()) {
    Walk(first, count, Direction::kAscending,
         [log](ScoredMember member) { log->Removed(member.name, NumberText(member.score)); });
  }
  if (count == size()) return value_.Pack({});  // a large set is then freed in the background
  if (value_.boxed()) return large().EraseRanks(first, count);
  Packed::EraseRanks(value_, first, count);
}

void SortedSet::Unpack() {
  auto set = std::make_unique<LargeSortedSet>(size() + 1);
  ForEach([&set](ScoredMember member) { set->Append(member); });
  value_.Box(std::move(set));
}

}  // namespace keybell
