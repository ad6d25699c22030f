#include "rdb/decoders.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "rdb/packings.h"
#include "types/field_deadline.h"
#include "types/hash.h"
#include "types/list.h"
#include "types/name_index.h"
#include "types/set.h"
#include "types/sorted_set.h"
#include "types/string.h"

namespace keybell {
namespace {

using Views = std::span<const std::string_view>;

constexpr std::string_view kRepeatedField = "a hash has a field twice";
constexpr std::string_view kRepeatedMember = "a set has a member twice";
// Strings that are put into a collection at once.
constexpr size_t kBatch = 1024;
// A count may be damaged, so it claims room for no more elements than this.
constexpr size_t kMostReserved = size_t{1} << 20;
constexpr double kNoScore = std::numeric_limits<double>::quiet_NaN();

// Makes a `T` with `fill`.
template <typename T, typename Fill>
OwnedValue Make(const Fill& fill) {
  OwnedValue made(T::kType);
  T value(made.value());
  fill(value);
  return made;
}

// Reads `count` items of `width` strings, and gives them to `take` in batches.
void ReadBatches(RdbInput& in, size_t count, size_t width, Elements& room,
                 FunctionRef<void(Views)> take) {
  constexpr size_t kFewInPlace = 16;
  thread_local std::array<std::string_view, kBatch> in_place;
  for (size_t left = count * width; left > 0 && in.ok();) {
    const Views plain = in.PlainStrings(std::span(in_place).first(std::min(left, kBatch)), width);
    left -= plain.size();
    if (left == 0 || plain.size() >= kFewInPlace) {
      take(plain);
      continue;
    }
    room.Clear();
    for (const std::string_view string : plain) room.Add(string);
    for (; left > 0 && room.size() < kBatch && room.bytes() < kMiB; left -= width) {
      for (size_t i = 0; i < width; ++i) room.Add(in.String());
    }
    if (in.ok()) take(room.Views());
  }
}

Views ReadTuples(RdbInput& in, Packing packing, size_t width, Elements& room) {
  const Views elements = ReadPacking(in, packing, room);
  return in.Require(elements.size() % width == 0, "an element is missing") ? elements : Views();
}

void ReadList(RdbInput& in, RdbType type, Elements& room, List& list) {
  constexpr uint64_t kPlainNode = 1;
  constexpr uint64_t kPackedNode = 2;

  if (type == RdbType::kList) {
    return ReadBatches(in, in.Count(), 1, room, [&](Views elements) { list.Append(elements); });
  }
  for (size_t left = type == RdbType::kListZiplist ? 1 : in.Count(); left > 0 && in.ok(); --left) {
    if (type != RdbType::kListOfListpacks) {
      list.Append(ReadPacking(in, Packing::kZiplist, room));
    } else if (const uint64_t node = in.Length(); node == kPlainNode) {
      list.Push(End::kBack, in.String());
    } else if (in.Require(node == kPackedNode, "a list has an unknown kind of node")) {
      list.Append(ReadPacking(in, Packing::kListpack, room));
    }
  }
}

void ReadSet(RdbInput& in, RdbType type, Elements& room, Set& set) {
  if (type == RdbType::kSetIntset) {
    const std::vector<int64_t> numbers = ReadIntset(in);
    in.Require(set.FillWithIntegers(numbers) == numbers.size(), kRepeatedMember);
  } else if (type == RdbType::kSetListpack) {
    const Views members = ReadPacking(in, Packing::kListpack, room);
    in.Require(set.FillInOrder(members) == members.size(), kRepeatedMember);
  } else {
    const size_t count = in.Count();
    set.Reserve(std::min(count, kMostReserved));
    ReadBatches(in, count, 1, room, [&](Views members) {
      in.Require(set.AddAll(members) == members.size(), kRepeatedMember);
    });
  }
}

void PutFields(RdbInput& in, Views pairs, Hash& hash) {
  in.Require(2 * hash.PutAll(pairs) == pairs.size(), kRepeatedField);
}

OwnedValue DecodePackedHash(RdbInput& in, Packing packing, Elements& room) {
  return Make<Hash>([&](Hash& hash) { PutFields(in, ReadTuples(in, packing, 2, room), hash); });
}

void ReadHash(RdbInput& in, Elements& room, Hash& hash) {
  const size_t count = in.Count();
  hash.Reserve(std::min(count, kMostReserved));
  ReadBatches(in, count, 2, room, [&](Views pairs) { PutFields(in, pairs, hash); });
}

// A deadline of 0 is none.
int64_t ToFieldDeadline(RdbInput& in, uint64_t deadline) {
  in.Require(deadline <= INT64_MAX, "a field's deadline is not a time");
  return deadline == 0 ? kNever
                       : std::min(static_cast<int64_t>(deadline), kLatestStoredFieldDeadline);
}

void PutTimedFields(RdbInput& in, Views pairs, std::span<const int64_t> deadlines, Hash& hash) {
  if (in.ok()) in.Require(hash.PutAll(pairs, deadlines) == deadlines.size(), kRepeatedField);
}

void ReadTimedHash(RdbInput& in, RdbType type, Elements& room, Hash& hash) {
  // Redis counts deadlines from just before the earliest.
  const uint64_t origin = type == RdbType::kTimedHash ? in.Fixed<uint64_t>() - 1 : 0;
  size_t left = in.Count();
  hash.Reserve(std::min(left, kMostReserved));
  std::vector<int64_t> deadlines;
  deadlines.reserve(std::min(left, kBatch));
  while (left > 0 && in.ok()) {
    room.Clear();
    room.Reserve(std::min(2 * left, kBatch));
    deadlines.clear();
    for (; left > 0 && room.size() < kBatch && room.bytes() < kMiB; --left) {
      uint64_t deadline = in.from_valkey() ? 0 : in.Length();
      if (deadline != 0) deadline += origin;
      room.Add(in.String());
      room.Add(in.String());
      if (in.from_valkey()) {
        const auto time = in.Fixed<int64_t>();
        deadline = time == -1 ? 0 : std::max<int64_t>(time, 1);
      }
      deadlines.push_back(ToFieldDeadline(in, deadline));
    }
    PutTimedFields(in, room.Views(), deadlines, hash);
  }
}

void ReadPackedTimedHash(RdbInput& in, RdbType type, Elements& room, Hash& hash) {
  if (type == RdbType::kTimedHashListpack) in.Fixed<int64_t>();  // the earliest deadline
  std::vector<std::string_view> pairs;
  std::vector<int64_t> deadlines;
  for (Views rest = ReadTuples(in, Packing::kListpack, 3, room); !rest.empty();
       rest = rest.subspan(3)) {
    pairs.insert(pairs.end(), {rest[0], rest[1]});
    deadlines.push_back(ToFieldDeadline(in, ParseInteger(rest[2]).value_or(-1)));
  }
  PutTimedFields(in, pairs, deadlines, hash);
}

bool HasRepeatedName(std::span<const ScoredMember> members) {
  NameIndex index(members.size());
  return !std::ranges::all_of(members, [&](ScoredMember each) { return index.Add(each.name); });
}

OwnedValue BuildSortedSet(RdbInput& in, std::span<ScoredMember> members) {
  const auto lacks_score = [](const ScoredMember& member) { return std::isnan(member.score); };
  if (!in.Require(std::ranges::none_of(members, lacks_score), "a score is not a number") ||
      !in.Require(!HasRepeatedName(members), "a sorted set has a member twice")) {
    return OwnedValue(Type::kSortedSet);
  }
  if (!members.empty() && members.back() < members.front()) std::ranges::reverse(members);
  if (!std::is_sorted(members.begin(), members.end())) std::sort(members.begin(), members.end());
  return SortedSet::Build(members);
}

double ReadTextScore(RdbInput& in) {
  switch (const uint8_t size = in.Byte()) {
    case 253:
      return kNoScore;
    case 254:
      return HUGE_VAL;
    case 255:
      return -HUGE_VAL;
    default:
      return ParseDouble(in.Raw(size)).value_or(kNoScore);
  }
}

OwnedValue DecodeSortedSet(RdbInput& in, RdbType type, Elements& room) {
  std::vector<ScoredMember> members;
  const size_t count = in.Count();
  members.reserve(std::min<size_t>(count, kBatch));
  room.Clear();
  while (members.size() < count && in.ok()) {
    ScoredMember& member = members.emplace_back();
    member.name = room.Copy(in.String());
    member.score = type == RdbType::kSortedSet ? in.Fixed<double>() : ReadTextScore(in);
  }
  return BuildSortedSet(in, members);
}

OwnedValue DecodePackedSortedSet(RdbInput& in, Packing packing, Elements& room) {
  const Views pairs = ReadTuples(in, packing, 2, room);
  std::vector<ScoredMember> members(pairs.size() / 2);
  for (size_t i = 0; i < members.size(); ++i) {
    members[i] = {pairs[2 * i], ParseDouble(pairs[2 * i + 1]).value_or(kNoScore)};
  }
  return BuildSortedSet(in, members);
}

OwnedValue FailAsUnknown(RdbInput& in, RdbType type) {
  in.Fail(fmt::format("its type, {}, is unknown", static_cast<int>(type)));
  return OwnedValue(Type::kString);
}

}  // namespace

OwnedValue DecodeValue(RdbInput& in, RdbType type, Elements& room) {
  using enum RdbType;
  if (in.from_valkey() && type > kEarlyTimedHash) return FailAsUnknown(in, type);
  switch (type) {
    case kString:
      return Make<String>([&](String& string) { string.Assign(in.String()); });
    case kList:
    case kListZiplist:
    case kListOfZiplists:
    case kListOfListpacks:
      return Make<List>([&](List& list) { ReadList(in, type, room, list); });
    case kSet:
    case kSetIntset:
    case kSetListpack:
      return Make<Set>([&](Set& set) { ReadSet(in, type, room, set); });
    case kSortedSet:
    case kSortedSetWithTextScores:
      return DecodeSortedSet(in, type, room);
    case kSortedSetZiplist:
      return DecodePackedSortedSet(in, Packing::kZiplist, room);
    case kSortedSetListpack:
      return DecodePackedSortedSet(in, Packing::kListpack, room);
    case kHash:
      return Make<Hash>([&](Hash& hash) { ReadHash(in, room, hash); });
    case kHashZipmap:
      return DecodePackedHash(in, Packing::kZipmap, room);
    case kHashZiplist:
      return DecodePackedHash(in, Packing::kZiplist, room);
    case kHashListpack:
      return DecodePackedHash(in, Packing::kListpack, room);
    case kEarlyTimedHash:
    case kTimedHash:
      return Make<Hash>([&](Hash& hash) { ReadTimedHash(in, type, room, hash); });
    case kEarlyTimedHashListpack:
    case kTimedHashListpack:
      return Make<Hash>([&](Hash& hash) { ReadPackedTimedHash(in, type, room, hash); });
    case kStream:
    case kStreamWithCounters:
    case kStreamWithActivity:
    case kStreamWithProducers:
    case kStreamWithReleases:
      return DecodeStream(in, type, room);
    case kModule:
      return DecodeModuleValue(in);
    case kEarlyModule:
      in.Refuse("Keybell cannot hold the value of a module");
      break;
    case kArray:
      in.Refuse("Keybell cannot hold an array");
      break;
  }
  return FailAsUnknown(in, type);
}

}  // namespace keybell
