#include "types/set.h"

#include <algorithm>
#include <array>
#include <functional>
#include <memory>

#include "base/compactor.h"
#include "base/varint.h"
#include "types/draft.h"
#include "types/element_table.h"
#include "types/name_index.h"
#include "types/packed_integers.h"
#include "types/packed_records.h"
#include "types/warmed.h"

namespace keybell {
namespace {

using PackedMembers = PackedRecords<false>;

// A block that holds a packed string.
struct Member {
  static Member* Create(std::string_view text) {
    void* block = Allocate(PackedSize(text));
    WritePacked(static_cast<char*>(block), text);
    return static_cast<Member*>(block);
  }

  std::string_view key() const {
    const char* at = reinterpret_cast<const char*>(this);
    return ReadPacked(at);
  }
};

class MemberTable final : public Object {
 public:
  explicit MemberTable(size_t expected) : members_(expected) {}

  const ElementTable<Member>& members() const { return members_; }

  void AddAbsent(std::string_view text) { members_.Insert(HashBytes(text), Member::Create(text)); }
  bool Add(std::string_view text, uint64_t hash) {
    if (members_.Find(text, hash) != nullptr) return false;
    members_.Insert(hash, Member::Create(text));
    return true;
  }
  bool Erase(std::string_view text, uint64_t hash) {
    Member* member = members_.Find(text, hash);
    if (member != nullptr) members_.Erase(hash, member);
    return member != nullptr;
  }

  std::unique_ptr<Object> Clone() const override {
    auto copy = std::make_unique<MemberTable>(members_.size());
    members_.ForEach([&](const Member* member) { copy->AddAbsent(member->key()); });
    return copy;
  }
  size_t memory() const override { return sizeof(*this) + members_.memory(); }
  std::string_view encoding() const override { return "hashtable"; }
  bool vacant() const override { return members_.empty(); }
  bool Prefetch(std::string_view element, int step, uint64_t& memo) const override {
    return members_.Prefetch(element, step, memo);
  }
  bool Compact(Compactor& compactor, CompactionCursor& cursor) override {
    cursor.minor = members_.Compact(compactor, cursor.minor,
                                    [&](Member* member) { return compactor.Move(member); });
    return cursor.minor != 0;
  }
  bool relocatable() const override { return true; }

 private:
  ElementTable<Member> members_;
};

MemberTable& TableOf(const Value& value) { return value.object<MemberTable>(); }

bool FitsPacked(size_t count, std::string_view member) {
  return count < Set::kMaxPackedMembers && member.size() <= Set::kMaxPackedMemberSize;
}

// With room for `more`.
NameIndex IndexOfPacked(const Value& value, size_t more) {
  const PackedMembers members(value);
  NameIndex index(members.size() + more);
  members.ForEach([&](const auto& record) { index.Add(record.name); });
  return index;
}

// Applies an edit of the table to each member, and counts those that it changed.
template <bool (MemberTable::*kEdit)(std::string_view, uint64_t)>
size_t EditEach(MemberTable& table, Set::Members members) {
  size_t changed = 0;
  ForEachWarmed(table, members, 1,
                [&](size_t i, uint64_t hash) { changed += (table.*kEdit)(members[i], hash); });
  return changed;
}

}  // namespace

size_t Set::size() const {
  if (value_.boxed()) return TableOf(value_).members().size();
  return PackedIntegers::IsFormOf(value_) ? PackedIntegers(value_).size()
                                          : PackedMembers(value_).size();
}

std::string_view Set::encoding() const {
  if (value_.boxed()) return value_.object().encoding();
  return PackedIntegers::IsFormOf(value_) ? "intset" : "listpack";
}

bool Set::Contains(std::string_view member) const {
  if (value_.boxed()) return TableOf(value_).members().Find(member) != nullptr;
  if (!PackedIntegers::IsFormOf(value_)) return PackedMembers(value_).Find(member).has_value();
  const auto number = ParseInteger(member);
  return number && PackedIntegers(value_).Contains(*number);
}

void Set::ContainsEach(Members members, FunctionRef<void(size_t, bool)> visit) const {
  if (!value_.boxed() && !PackedIntegers::IsFormOf(value_) &&
      std::min(members.size(), size()) >= NameIndex::kWorthwhile) {
    const NameIndex index = IndexOfPacked(value_, 0);
    for (size_t i = 0; i < members.size(); ++i) visit(i, index.Contains(members[i]));
    return;
  }
  if (!value_.boxed()) {
    for (size_t i = 0; i < members.size(); ++i) visit(i, Contains(members[i]));
    return;
  }
  const ElementTable<Member>& table = TableOf(value_).members();
  ForEachWarmed(table, members, 1, [&](size_t i, uint64_t hash) {
    visit(i, table.Find(members[i], hash) != nullptr);
  });
}

uint64_t Set::Scan(uint64_t cursor, FunctionRef<void(std::string_view)> visit) const {
  if (value_.boxed()) {
    return TableOf(value_).members().Scan(cursor,
                                          [&](const Member* member) { visit(member->key()); });
  }
  if (PackedIntegers::IsFormOf(value_)) {
    const PackedIntegers integers(value_);
    for (size_t i = 0; i < integers.size(); ++i) visit(NumberText(integers.At(i)));
  } else {
    PackedMembers(value_).ForEach([&](const auto& record) { visit(record.name); });
  }
  return 0;
}

void Set::ForEach(FunctionRef<void(std::string_view)> visit) const {
  uint64_t cursor = 0;
  do {
    cursor = Scan(cursor, visit);
  } while (cursor != 0);
}

void Set::ForEachBatch(FunctionRef<bool(std::span<std::string_view>)> visit) const {
  constexpr size_t kBatch = 64;
  std::array<std::string_view, kBatch> batch;
  char digits[kBatch][kMaxNumberSize];
  const bool integers = PackedIntegers::IsFormOf(value_);
  size_t count = 0;
  bool wanted = true;
  const auto collect = [&](std::string_view member) {
    if (integers) member = {digits[count], CopyTo(digits[count], member)};
    batch[count++] = member;
    if (count < kBatch) return;
    wanted = wanted && visit(batch);
    count = 0;
  };
  uint64_t cursor = 0;
  do {
    cursor = Scan(cursor, collect);
  } while (cursor != 0 && wanted);
  if (wanted && count > 0) visit(std::span(batch).first(count));
}

std::vector<Set::Element> Set::Elements() const {
  std::vector<Element> elements;
  elements.reserve(size());
  if (PackedIntegers::IsFormOf(value_)) {
    const PackedIntegers integers(value_);
    for (size_t i = 0; i < integers.size(); ++i) elements.emplace_back(integers.At(i));
  } else {
    ForEach([&](std::string_view member) { elements.emplace_back(member); });
  }
  return elements;
}

Set::Element Set::Sample(Random& random) const {
  if (value_.boxed()) return Element(TableOf(value_).members().Sample(random)->key());
  const size_t index = random.Below(size());
  if (PackedIntegers::IsFormOf(value_)) return Element(PackedIntegers(value_).At(index));
  return Element(PackedMembers(value_).At(index).name);
}

void Set::SpellOutIntegers() {
  const std::vector<Element> elements = Elements();
  value_.Pack({});
  for (const Element& element : elements) PackedMembers::Append(value_, element);
}

void Set::MoveToTable() {
  auto table = std::make_unique<MemberTable>(size() + 1);
  ForEach([&](std::string_view member) { table->AddAbsent(member); });
  value_.Box(std::move(table));
}

void Set::Reserve(size_t count) {
  if (count > kMaxIntegers) value_.Box(std::make_unique<MemberTable>(count));
}

void Set::Clear() {
  if (ElementLog* log = value_.log()) ForEach([log](auto member) { log->Removed(member, {}); });
  value_.Pack({});
}

bool Set::Add(std::string_view member) {
  if (value_.log() != nullptr && !Contains(member)) value_.log()->Added(member, {});
  if (value_.boxed()) return TableOf(value_).Add(member, HashBytes(member));
  const bool integers = PackedIntegers::IsFormOf(value_);
  const size_t count = size();
  if (integers && count < kMaxIntegers) {
    if (const auto number = ParseInteger(member)) return PackedIntegers::Add(value_, *number);
  }
  if (Contains(member)) return false;
  if (FitsPacked(count, member)) {
    if (integers && count > 0) SpellOutIntegers();
    PackedMembers::Append(value_, member);
  } else {
    MoveToTable();
    TableOf(value_).AddAbsent(member);
  }
  return true;
}

// For a set that is packed as text, or empty and about to be.
size_t Set::AddToPacked(Members members) {
  const size_t count = size();
  NameIndex index = IndexOfPacked(value_, members.size());
  for (const std::string_view member : members) index.Add(member);
  const Members fresh = Members(index.names()).subspan(count);
  const auto fits = [&](std::string_view member) {
    return FitsPacked(count + fresh.size() - 1, member);
  };
  if (!std::ranges::all_of(fresh, fits) || !PackedMembers::AppendAll(value_, fresh)) {
    auto table = std::make_unique<MemberTable>(index.names().size());
    for (const std::string_view member : index.names()) table->AddAbsent(member);
    value_.Box(std::move(table));
  }
  return fresh.size();
}

size_t Set::AddAll(Members members) {
  if (members.size() == 1) return Add(members[0]);
  size_t added = 0;
  if (members.size() >= NameIndex::kWorthwhile && !value_.boxed() && value_.log() == nullptr &&
      (size() == 0 ? !ParseInteger(members[0]) : !PackedIntegers::IsFormOf(value_))) {
    const size_t count = std::min(members.size(), kMaxIntegers);
    added = AddToPacked(members.first(count));
    if (count == members.size()) return added;
    members = members.subspan(count);
  }
  const Draft draft(value_);
  for (; !members.empty() && !EditsInBulk(); members = members.subspan(1)) {
    added += Add(members.front());
  }
  return members.empty() ? added : added + EditEach<&MemberTable::Add>(TableOf(value_), members);
}

size_t Set::FillInOrder(Members members) {
  if (members.empty() || !FitsPacked(0, members[0])) return AddAll(members);
  PackedMembers::Append(value_, members[0]);
  return 1 + AddAll(members.subspan(1));
}

size_t Set::FillWithIntegers(std::span<const int64_t> numbers) {
  if (numbers.size() <= kMaxIntegers &&
      std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end()) {
    PackedIntegers::Assign(value_, numbers);
  } else {
    for (const int64_t number : numbers) Add(NumberText(number));
  }
  return size();
}

bool Set::Erase(std::string_view member) {
  if (value_.log() != nullptr && Contains(member)) value_.log()->Removed(member, {});
  if (value_.boxed()) return TableOf(value_).Erase(member, HashBytes(member));
  if (PackedIntegers::IsFormOf(value_)) {
    const auto number = ParseInteger(member);
    return number && PackedIntegers::Erase(value_, *number);
  }
  const auto record = PackedMembers(value_).Find(member);
  if (record) PackedMembers::Erase(value_, *record);
  return record.has_value();
}

size_t Set::EraseAll(Members members) {
  if (EditsInBulk() && members.size() > 1) {
    return EditEach<&MemberTable::Erase>(TableOf(value_), members);
  }
  size_t erased = 0;
  for (const std::string_view member : members) erased += Erase(member);
  return erased;
}

}  // namespace keybell
