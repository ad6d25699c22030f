#include <vector>

#include "commands/index_range.h"
#include "commands/lists/commands.h"
#include "commands/lists/positions.h"

namespace keybell {
namespace {

// LLEN key
Status Length(Call& call) {
  KB_TRY(const auto list, call.db.Read<List>(call.key()));
  return call.reply.Integer(list ? list->size() : 0);
}

// LINDEX key index
Status ElementAt(Call& call) {
  KB_TRY(const auto list, call.db.Read<List>(call.key()));
  if (!list) return call.reply.Null();
  KB_TRY(const int64_t number, ToInteger(call.args[2]));
  const auto index = IndexIn(*list, number);
  return index ? call.reply.Bulk(list->At(*index)) : call.reply.Null();
}

// LRANGE key start stop
Status Range(Call& call) {
  KB_TRY(const int64_t start, ToInteger(call.args[2]));
  KB_TRY(const int64_t stop, ToInteger(call.args[3]));
  KB_TRY(const auto list, call.db.Read<List>(call.key()));
  if (!list) return call.reply.Array(0);
  const IndexRange range = ClampRange(start, stop, list->size());
  return ReplyWithElements(call.reply, *list, End::kFront, range.first, range.count);
}

struct Search {
  Matches rank{End::kFront, 1};
  std::optional<size_t> count;  // 0 is all
  size_t max_length = 0;        // 0 is all
};

Result<Search> ToSearch(Args options) {
  Search search;
  ArgReader reader(options);
  while (reader.more()) {
    if (reader.Accept("rank", 1)) {
      search.rank = reader.Take(ToMatches(reader.Next()));
      if (search.rank.count > 0) continue;
      reader.Fail(
          "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or "
          "use negative to start from the end of the list");
    } else if (reader.Accept("count", 1)) {
      search.count = reader.Take(ToCount(reader.Next(), "ERR COUNT can't be negative"));
    } else if (reader.Accept("maxlen", 1)) {
      search.max_length = reader.Take(ToCount(reader.Next(), "ERR MAXLEN can't be negative"));
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  return search;
}

std::vector<size_t> IndexesOf(std::string_view element, const List& list, const Search& search) {
  const size_t size = list.size();
  const size_t length = search.max_length == 0 ? size : std::min(size, search.max_length);
  std::vector<size_t> indexes;
  size_t matches = 0;
  List::Reader reader = list.Read(search.rank.from);
  for (size_t i = 0; i < length; ++i) {
    if (!SameBytes(reader.Next(), element) || ++matches < search.rank.count) continue;
    indexes.push_back(search.rank.from == End::kFront ? i : size - 1 - i);
    if (indexes.size() == search.count.value_or(1)) break;
  }
  return indexes;
}

// LPOS key element [RANK rank] [COUNT count] [MAXLEN length]
Status Positions(Call& call) {
  KB_TRY(const Search search, ToSearch(call.args_from(3)));
  KB_TRY(const auto list, call.db.Read<List>(call.key()));
  const auto indexes = list ? IndexesOf(call.args[2], *list, search) : std::vector<size_t>();
  if (!search.count) return indexes.empty() ? call.reply.Null() : call.reply.Integer(indexes[0]);
  call.reply.Array(indexes.size());
  for (const size_t index : indexes) call.reply.Integer(index);
  return Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"llen", Length, 2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Counts the elements of a list."},
    {"lindex", ElementAt, 3, kReadOnly | kBrief, {Key(1, kRO | kAccess)}, {},
     "Gives the element at an index of a list.", 1},
    {"lrange", Range, 4, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Gives the elements in a range of indexes of a list.", 1},
    {"lpos", Positions, -3, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Finds where an element is in a list.", 1},
};
// clang-format on

}  // namespace

void AddListReadCommands(CommandTable& table) { table.Add(Group::kList, kRows); }

}  // namespace keybell
