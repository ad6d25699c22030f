#include <algorithm>
#include <string>
#include <vector>

#include "commands/bloom/commands.h"
#include "commands/bloom/filters.h"
#include "commands/effects.h"
#include "engine/call.h"

namespace keybell {
namespace {

bool IsRate(double rate) { return rate > 0 && rate < 1; }

Status CreateFilter(const Call& call, Handle<Bloom>& bloom, const BloomOptions& options) {
  const auto plan = BloomPlan::For(options.error_rate, options.capacity, options.expansion,
                                   !options.non_scaling && options.expansion > 0);
  if (!plan) return Error("ERR could not create filter");
  return CreateFilter(call, bloom, *plan);
}

Status Grow(const Call& call, BloomFilter& filter) {
  if (!filter.scaling()) return Error("ERR non scaling filter is full");
  const std::optional<BloomLayer::Shape> shape = filter.NextShape();
  if (!shape) return Error("ERR problem inserting into filter");
  if (HasRoomFor(call, shape->bytes(), filter.memory()) && filter.AddLayer(*shape)) return Ok();
  return Error("ERR Insufficient memory to grow filter");
}

// Whether the item is new to the filter.
Result<bool> AddItem(const Call& call, BloomFilter& filter, BloomHash hash) {
  BloomFilter::Outcome outcome = filter.Add(hash);
  if (outcome == BloomFilter::Outcome::kFull) [[unlikely]] {
    KB_TRY(Grow(call, filter));
    outcome = filter.Add(hash);
  }
  return outcome == BloomFilter::Outcome::kAdded;
}

// The reply has an answer for each item, up to the first that fails.
Status AddItems(Call& call, Handle<Bloom>& bloom, Args items, Event event) {
  BloomFilter& filter = bloom->filter();
  std::vector<bool> added;
  added.reserve(items.size());
  Status failure;
  ForEachHash(filter, items, [&](BloomHash hash) {
    Result<bool> is_new = AddItem(call, filter, hash);
    if (is_new.ok()) added.push_back(*is_new);
    failure = std::move(is_new).status();
    return failure.ok();
  });
  if (std::ranges::find(added, true) != added.end()) bloom.Commit(event);
  LogJoined(call, {"BF.MADD", call.key()}, items.first(added.size()));

  call.reply.Array(added.size() + (failure.ok() ? 0 : 1));
  for (const bool is_new : added) call.reply.Boolean(is_new);
  if (!failure.ok()) call.reply.Error(failure.message());
  return Ok();
}

Result<BloomOptions> ToReserveOptions(const Call& call, BloomOptions options) {
  if (call.args.size() > 7) return WrongArity(call.command.name);
  KB_TRY(options.error_rate, ToDouble(call.args[2], "ERR bad error rate"));
  if (!IsRate(options.error_rate)) {
    return Error("ERR error rate must be in the range (0.000000, 1.000000)");
  }
  KB_TRY(options.capacity, ToInteger(call.args[3], "ERR bad capacity"));
  if (options.capacity < 1 || options.capacity > BloomOptions::kMaxCapacity) {
    return Error("ERR capacity must be in the range [1, {}]", BloomOptions::kMaxCapacity);
  }

  bool expands = false;
  ArgReader reader(call.args_from(4));
  while (reader.more()) {
    if (reader.Accept("nonscaling")) {
      options.non_scaling = true;
    } else if (reader.Accept("expansion", 1)) {
      options.expansion = reader.Integer("ERR bad expansion");
      expands = options.expansion != 0;
    } else {
      reader.Fail(reader.Accept("expansion") ? "ERR no expansion" : kSyntaxError);
    }
  }
  KB_TRY(reader.Finish());
  if (expands && options.non_scaling) return Error("Nonscaling filters cannot expand");
  if (options.expansion < 0 || options.expansion > BloomOptions::kMaxExpansion) {
    return Error("ERR expansion must be in the range [0, {}]", BloomOptions::kMaxExpansion);
  }
  return options;
}

struct InsertRequest {
  BloomOptions options;
  bool may_create = true;
  Args items;
};

Result<InsertRequest> ToInsertRequest(const Call& call, const BloomOptions& defaults) {
  InsertRequest request{defaults};
  BloomOptions& options = request.options;
  ArgReader reader(call.args_from(2));
  while (reader.more()) {
    if (reader.Accept("items", 1)) {
      request.items = reader.Next(reader.rest().size());
    } else if (reader.Accept("error", 1)) {
      options.error_rate = reader.Double("Bad error rate");
      if (!IsRate(options.error_rate)) reader.Fail("Bad error rate");
    } else if (reader.Accept("capacity", 1)) {
      options.capacity =
          reader.Take(ToIntegerIn(reader.Next(), 1, BloomOptions::kMaxCapacity, "Bad capacity"));
    } else if (reader.Accept("expansion", 1)) {
      options.expansion =
          reader.Take(ToIntegerIn(reader.Next(), 0, BloomOptions::kMaxExpansion, "Bad expansion"));
    } else if (reader.Accept("nocreate")) {
      request.may_create = false;
    } else if (reader.Accept("nonscaling")) {
      options.non_scaling = true;
    } else if (reader.rest().size() > 1) {
      reader.Fail("Unknown argument received");
    } else {
      reader.Next();
    }
  }
  KB_TRY(reader.Finish());
  if (request.items.empty()) return WrongArity(call.command.name);
  return request;
}

SettingValue RateValue(double& variable) {
  return {[&variable] { return std::string(NumberText(variable).view()); },
          [&variable](std::string_view text) {
            const std::optional<double> rate = ParseDouble(text);
            if (!rate || !IsRate(*rate)) return Error("argument must be above 0 and below 1");
            variable = *rate;
            return Ok();
          }};
}

}  // namespace

// BF.RESERVE key error_rate capacity [EXPANSION factor] [NONSCALING]
Status BloomCommands::Reserve(Call& call) {
  KB_TRY(const BloomOptions options, ToReserveOptions(call, defaults_));
  KB_TRY(auto bloom, call.db.Edit<Bloom>(call.key()));
  if (bloom) return Error("ERR item exists");
  KB_TRY(CreateFilter(call, bloom, options));
  bloom.Commit(Event::kBfReserve);
  return call.reply.Ok();
}

// BF.ADD key item
Status BloomCommands::Add(Call& call) {
  KB_TRY(auto bloom, call.db.Edit<Bloom>(call.key()));
  if (!bloom) {
    KB_TRY(CreateFilter(call, bloom, defaults_));
    call.LogAs(call.args);
  }
  KB_TRY(const bool added, AddItem(call, bloom->filter(), BloomHash::Of(call.args[2])));
  if (added) bloom.Commit(Event::kBfAdd);
  return call.reply.Boolean(added);
}

// BF.MADD key item [item ...]
Status BloomCommands::AddMany(Call& call) {
  KB_TRY(auto bloom, call.db.Edit<Bloom>(call.key()));
  if (!bloom) KB_TRY(CreateFilter(call, bloom, defaults_));
  return AddItems(call, bloom, call.args_from(2), Event::kBfMadd);
}

// BF.INSERT key [CAPACITY capacity] [ERROR rate] [EXPANSION factor] [NOCREATE] [NONSCALING]
//           ITEMS item [item ...]
Status BloomCommands::Insert(Call& call) {
  KB_TRY(const InsertRequest request, ToInsertRequest(call, defaults_));
  KB_TRY(auto bloom, call.db.Edit<Bloom>(call.key()));
  if (!bloom && !request.may_create) return Error(kNoFilter);
  if (!bloom) KB_TRY(CreateFilter(call, bloom, request.options));
  return AddItems(call, bloom, request.items, Event::kBfInsert);
}

BloomCommands::BloomCommands(CommandTable& table, Settings& settings) {
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"bf.reserve", Method<&BloomCommands::Reserve>, -4, kWrite | kDenyOom | kFast,
       {Key(1, kRW | kInsert)}, {Event::kBfReserve},
       "Makes an empty Bloom filter for an error rate and a capacity."},
      {"bf.add", Method<&BloomCommands::Add>, 3, kWrite | kDenyOom | kBrief,
       {Key(1, kRW | kAccess | kInsert)}, {Event::kBfAdd},
       "Adds an item to a Bloom filter, which is made if it is missing.", 2},
      {"bf.madd", Method<&BloomCommands::AddMany>, -3, kWrite | kDenyOom,
       {Key(1, kRW | kAccess | kInsert)}, {Event::kBfMadd},
       "Adds items to a Bloom filter, which is made if it is missing.", 2},
      {"bf.insert", Method<&BloomCommands::Insert>, -4, kWrite | kDenyOom,
       {Key(1, kRW | kAccess | kInsert)}, {Event::kBfInsert},
       "Adds items to a Bloom filter, and says what a missing one should be like."},
  };
  // clang-format on
  table.Add(Group::kBloom, kRows, this);
  AddBloomQueryCommands(table);
  AddBloomChunkCommands(table);

  settings.Add({"bf-error-rate", RateValue(defaults_.error_rate),
                "The false-positive rate of a Bloom filter that is made without one."});
  settings.Add({"bf-initial-size", IntegerValue(defaults_.capacity, 1, BloomOptions::kMaxCapacity),
                "The capacity of a Bloom filter that is made without one."});
  settings.Add({"bf-expansion-factor",
                IntegerValue(defaults_.expansion, 0, BloomOptions::kMaxExpansion),
                "How many times larger each further layer of a Bloom filter is; 0 for no growth."});
}

}  // namespace keybell
