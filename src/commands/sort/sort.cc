#include "commands/sort/sort.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "commands/effects.h"
#include "commands/index_range.h"
#include "commands/room.h"
#include "commands/sort/key_pattern.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "types/list.h"
#include "types/set.h"
#include "types/sorted_set.h"

namespace keybell {
namespace {

using Elements = std::vector<std::string_view>;

struct Options {
  IndexRange LimitOf(size_t size) const {
    const size_t first = std::clamp<int64_t>(offset, 0, size);
    return {first, count < 0 ? size - first : std::min<size_t>(count, size - first)};
  }

  std::optional<KeyPattern> by;
  std::vector<KeyPattern> gets;
  bool sorts = true;
  bool alphabetic = false;
  bool descending = false;
  int64_t offset = 0;
  int64_t count = -1;
  std::optional<std::string_view> destination;
};

// Which keys BY and GET read depends on the elements, so it could be any.
Status CheckMayRead(const Call& call, const KeyPattern& pattern, std::string_view option) {
  if (call.engine.keyspace().by_slot() && !IsReplayed(call) &&
      !pattern.StaysIn(SlotOf(call.key()))) {
    return Error(
        "ERR {} option of SORT denied in Cluster mode when keys formed by the pattern may be in "
        "different slots.",
        option);
  }
  if (Acl::MayReadAll(call, "*")) return Ok();
  return Error("ERR {} option of SORT denied due to insufficient ACL permissions.", option);
}

Result<Options> ToOptions(const Call& call) {
  Options options;
  ArgReader reader(call.args_from(2));
  while (reader.more()) {
    if (reader.Accept("asc")) {
      options.descending = false;
    } else if (reader.Accept("desc")) {
      options.descending = true;
    } else if (reader.Accept("alpha")) {
      options.alphabetic = true;
    } else if (reader.Accept("limit", 2)) {
      options.offset = reader.Integer();
      options.count = reader.Integer();
    } else if (reader.Accept("by", 1)) {
      options.sorts &= options.by.emplace(reader.Next()).has_star();
      if (options.by->has_star()) KB_TRY(CheckMayRead(call, *options.by, "BY"));
    } else if (reader.Accept("get", 1)) {
      options.gets.emplace_back(reader.Next());
      KB_TRY(CheckMayRead(call, options.gets.back(), "GET"));
    } else if (call.command.Has(kWrite) && reader.Accept("store", 1)) {
      options.destination = reader.Next();
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  if (options.gets.empty()) options.gets.emplace_back("#");
  return options;
}

// The key to be sorted, whatever its type.
class Source {
 public:
  static Result<Source> Of(const Entry* entry) {
    if (entry == nullptr) return Source(Type::kList, Value());
    const Type type = entry->type();
    if (type != Type::kList && type != Type::kSet && type != Type::kSortedSet) {
      return Error(kWrongType);
    }
    return Source(type, entry->value());
  }

  bool has_order() const { return type_ != Type::kSet; }
  size_t size() const {
    if (type_ == Type::kSet) return members_.size();
    return type_ == Type::kList ? List(value_).size() : SortedSet(value_).size();
  }

  // A range of its own order, or of the reverse if it has one. The views last as long as this.
  Elements Read(IndexRange range, bool reversed) const {
    const auto [first, count] = range;
    Elements elements;
    if (count == 0) return elements;
    elements.reserve(count);
    if (type_ == Type::kSet) {
      elements.assign(members_.begin() + first, members_.begin() + first + count);
    } else if (type_ == Type::kList) {
      List::Reader reader = List(value_).Read(reversed ? End::kBack : End::kFront, first);
      while (elements.size() < count) elements.push_back(reader.Next());
    } else {
      SortedSet(value_).Walk(reversed ? size() - first - count : first, count,
                             reversed ? Direction::kDescending : Direction::kAscending,
                             [&](ScoredMember member) { elements.push_back(member.name); });
    }
    return elements;
  }

 private:
  Source(Type type, Value value) : type_(type), value_(value) {
    if (type == Type::kSet) members_ = Set(value).Elements();
  }

  Type type_;
  Value value_;
  std::vector<Set::Element> members_;
};

// What an element is sorted by: a number, then a text. Ties keep their order.
struct Weight {
  double number;
  std::string_view text;
  size_t index;
};

// As many leading bytes as a double holds exactly, so that few comparisons need the texts.
double LeadingBytes(std::string_view text) {
  uint64_t number = 0;
  for (size_t i = 0; i < 6; ++i) {
    number = number << 8 | (i < text.size() ? static_cast<uint8_t>(text[i]) : 0);
  }
  return static_cast<double>(number);
}

Result<std::vector<Weight>> Weigh(Database& db, const Elements& elements, Options& options) {
  std::vector<Weight> weights;
  weights.reserve(elements.size());
  bool all_numbers = true;
  for (const std::string_view element : elements) {
    const auto text = options.by ? options.by->Find(db, element) : element;
    if (options.alphabetic) {
      weights.push_back({text ? LeadingBytes(*text) : -1, text.value_or(""), weights.size()});
    } else {
      const auto number = text ? ParseDouble(*text) : 0.0;
      all_numbers &= number.has_value();
      weights.push_back({number.value_or(0), element, weights.size()});
    }
  }
  if (!all_numbers) return Error("ERR One or more scores can't be converted into double");
  return weights;
}

// Only what LIMIT selects is put in order.
Result<Elements> Select(Database& db, const Source& source, Options& options) {
  const IndexRange limit = options.LimitOf(source.size());
  if (!options.sorts) return source.Read(limit, options.descending);

  const Elements elements = source.Read({0, source.size()}, false);
  KB_TRY(std::vector<Weight> weights, Weigh(db, elements, options));
  const auto before = [descending = options.descending](const Weight& left, const Weight& right) {
    if (left.number != right.number) return (left.number < right.number) != descending;
    const int order = left.text.compare(right.text);
    return order != 0 ? (order < 0) != descending : left.index < right.index;
  };
  const auto first = weights.begin() + limit.first;
  const auto last = first + limit.count;
  std::nth_element(weights.begin(), last, weights.end(), before);
  std::nth_element(weights.begin(), first, last, before);
  std::sort(first, last, before);

  Elements selected(limit.count);
  std::transform(first, last, selected.begin(),
                 [&](const Weight& weight) { return elements[weight.index]; });
  return selected;
}

// GET can copy one value any number of times, so the result's size has no bound of its own.
Status Store(Call& call, const Elements& elements, Options& options) {
  constexpr size_t kBytesPerCheck = 64 * kMiB;
  OwnedValue result(Type::kList);
  List list(result.value());
  size_t unchecked = 0;
  for (const std::string_view element : elements) {
    for (KeyPattern& get : options.gets) {
      const std::string_view value = get.Find(call.db, element).value_or("");
      unchecked += ListRun::SizeFor(value);
      if (unchecked > kBytesPerCheck) {
        KB_TRY(CheckFits(call, result));
        if (call.memory_left() < 2 * std::exchange(unchecked, 0)) {
          return Error("OOM the result of SORT does not fit in memory");
        }
      }
      list.Push(End::kBack, value);
    }
  }
  const size_t size = list.size();
  KB_TRY(StoreAndLogResult(call, *options.destination, std::move(result), Event::kSortstore));
  return call.reply.Integer(size);
}

// SORT key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA] [STORE key]
// SORT_RO is the same without STORE.
Status Sort(Call& call) {
  KB_TRY(Options options, ToOptions(call));
  KB_TRY(const Source source, Source::Of(call.db.Find(call.key())));
  if (!options.sorts && !source.has_order() && options.destination) {
    // What is stored must not depend on a hash table's order.
    options.sorts = options.alphabetic = true;
    options.by.reset();
  }
  KB_TRY(const Elements elements, Select(call.db, source, options));
  if (options.destination) return Store(call, elements, options);

  call.reply.Array(elements.size() * options.gets.size());
  for (const std::string_view element : elements) {
    for (KeyPattern& get : options.gets) call.reply.BulkOrNull(get.Find(call.db, element));
    if (call.client.output.overflowed()) break;
  }
  return Ok();
}

// The keys that patterns name are not among the words.
size_t FindNone(Args /*args*/) { return 0; }

size_t FindDestination(Args args) {
  size_t found = 0;
  ArgReader reader(args.subspan(2));
  while (reader.more()) {
    if (reader.Accept("store", 1)) {
      found = args.size() - reader.rest().size();
    } else if (reader.Accept("limit", 2)) {
      reader.Next();
    } else if (!reader.Accept("by", 1)) {
      reader.Accept("get", 1);
    }
    reader.Next();
  }
  return found;
}

constexpr KeySpec kSorted = Key(1, kRO | kAccess);
constexpr KeySpec kPatterns = KeyFoundBy(FindNone, kRO | kAccess);
constexpr uint32_t kCategories = kDangerous | kCollectionCategories;

// clang-format off
constexpr CommandRow kRows[] = {
    {"sort", Sort, -2, kWrite | kDenyOom | kCategories,
     {kSorted, kPatterns, KeyFoundBy(FindDestination, kOW | kUpdate)},
     {Event::kSortstore, Event::kDel},
     "Sorts a list, set or sorted set, and gives or stores the result."},
    {"sort_ro", Sort, -2, kReadOnly | kCategories, {kSorted, kPatterns}, {},
     "Sorts as SORT does, but cannot store."},
};
// clang-format on

}  // namespace

void AddSortCommands(CommandTable& table) { table.Add(Group::kGeneric, kRows); }

}  // namespace keybell
