#include <algorithm>

#include "commands/bloom/commands.h"
#include "commands/bloom/filters.h"
#include "engine/call.h"

namespace keybell {
namespace {

// To BF.EXISTS and BF.MEXISTS, a key of another type is as good as none.
const BloomFilter* FilterOrNull(Call& call) {
  const Entry* entry = call.db.Find(call.key());
  if (entry == nullptr || entry->type() != Bloom::kType) return nullptr;
  return &entry->value().object<BloomFilter>();
}

// BF.EXISTS key item
Status Exists(Call& call) {
  const BloomFilter* filter = FilterOrNull(call);
  return call.reply.Boolean(filter != nullptr && filter->Contains(BloomHash::Of(call.args[2])));
}

// BF.MEXISTS key item [item ...]
Status ManyExist(Call& call) {
  const BloomFilter* filter = FilterOrNull(call);
  const Args items = call.args_from(2);
  call.reply.Array(items.size());
  if (filter == nullptr) {
    for (size_t i = 0; i < items.size(); ++i) call.reply.Boolean(false);
    return Ok();
  }
  ForEachHash(*filter, items, [&](BloomHash hash) {
    call.reply.Boolean(filter->Contains(hash));
    return true;
  });
  return Ok();
}

// BF.CARD key
Status Cardinality(Call& call) {
  KB_TRY(const auto bloom, call.db.Read<Bloom>(call.key()));
  return call.reply.Integer(bloom ? bloom->filter().items() : 0);
}

// BF.INFO key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]
Status Describe(Call& call) {
  if (call.args.size() > 3) return WrongArity(call.command.name);
  KB_TRY(const auto bloom, call.db.Read<Bloom>(call.key()));
  if (!bloom) return Error(kNoFilter);

  struct Figure {
    std::string_view keyword;
    std::string_view label;
    std::optional<uint64_t> value;
  };
  const BloomFilter& filter = bloom->filter();
  const Figure all[] = {
      {"capacity", "Capacity", filter.capacity()},
      {"size", "Size", filter.memory()},
      {"filters", "Number of filters", filter.layer_count()},
      {"items", "Number of items inserted", filter.items()},
      {"expansion", "Expansion rate",
       filter.scaling() ? std::optional<uint64_t>(filter.expansion()) : std::nullopt},
  };
  std::span<const Figure> figures = all;
  if (call.args.size() == 3) {
    const Figure* chosen = std::ranges::find_if(all, [&](const Figure& figure) {
      return EqualsIgnoringCase(figure.keyword, call.args[2]);
    });
    if (chosen == std::end(all)) return Error("Invalid information value");
    figures = {chosen, 1};
  }

  const bool labelled = figures.size() > 1 || call.reply.resp3();
  labelled ? call.reply.Map(figures.size()) : call.reply.Array(1);
  for (const Figure& figure : figures) {
    if (labelled) call.reply.Simple(figure.label);
    figure.value ? call.reply.Integer(*figure.value) : call.reply.Null();
  }
  return Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"bf.exists", Exists, 3, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Says whether an item may have been added to a Bloom filter.", 2},
    {"bf.mexists", ManyExist, -3, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Says of each item whether it may have been added to a Bloom filter.", 2},
    {"bf.card", Cardinality, 2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Counts the items that a Bloom filter has taken as new."},
    {"bf.info", Describe, -2, kReadOnly | kFast, {Key(1, kRO)}, {},
     "Gives a Bloom filter's capacity, size and other figures."},
};
// clang-format on

}  // namespace

void AddBloomQueryCommands(CommandTable& table) { table.Add(Group::kBloom, kRows); }

}  // namespace keybell
