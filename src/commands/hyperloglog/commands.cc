#include "commands/hyperloglog/commands.h"

#include "commands/effects.h"
#include "engine/call.h"
#include "types/hyperloglog.h"

namespace keybell {
namespace {

constexpr std::string_view kMalformed = "WRONGTYPE Key is not a valid HyperLogLog string value.";
constexpr std::string_view kCorrupt = "INVALIDOBJ Corrupted HLL object detected";

Result<std::optional<const HyperLogLog>> ReadSketch(Call& call, std::string_view key) {
  KB_TRY(const auto sketch, call.db.Read<HyperLogLog>(key));
  if (sketch && !sketch->well_formed()) return Error(kMalformed);
  return sketch;
}

// The union of some keys.
struct Union {
  Status Gather(Call& call, Args keys) {
    for (const std::string_view key : keys) {
      KB_TRY(const auto sketch, ReadSketch(call, key));
      if (!sketch) continue;
      if (!sketch->MergeInto(registers)) return Error(kCorrupt);
      any_dense |= sketch->dense();
    }
    return Ok();
  }

  HyperLogLog::Registers registers = {};
  bool any_dense = false;
};

Status CountUnion(Call& call) {
  Union all;
  KB_TRY(all.Gather(call, call.args_from(1)));
  return call.reply.Integer(HyperLogLog::Count(all.registers));
}

// PFCOUNT key [key ...]
Status Count(Call& call) {
  if (call.args.size() > 2) return CountUnion(call);
  KB_TRY(const auto sketch, ReadSketch(call, call.key()));
  if (!sketch) return call.reply.Integer(0);
  if (const auto cached = sketch->cached_count()) return call.reply.Integer(*cached);

  const std::optional<int64_t> count = sketch->Count();
  if (!count) return Error(kCorrupt);
  if (!MayWrite(call)) return call.reply.Integer(*count);
  // The cache is part of the string that GET shows, so even this read needs a handle to fill it.
  KB_TRY(auto edited, call.db.Edit<HyperLogLog>(call.key()));
  edited->CacheCount(*count);
  edited.Commit(Event::kCountCached);
  return call.reply.Integer(*count);
}

}  // namespace

// PFADD key [element ...]
Status HyperLogLogCommands::Add(Call& call) {
  KB_TRY(auto sketch, call.db.EditOrCreate<HyperLogLog>(call.key()));
  bool changed = sketch.is_new();
  if (sketch.is_new()) sketch->Clear();
  if (!sketch->well_formed()) return Error(kMalformed);

  const bool was_sparse = !sketch->dense();
  bool corrupt = false;
  for (size_t i = 2; i < call.args.size() && !corrupt; ++i) {
    const HyperLogLog::Outcome outcome = sketch->Add(call.args[i], max_sparse_size_);
    changed |= outcome == HyperLogLog::Outcome::kChanged;
    corrupt = outcome == HyperLogLog::Outcome::kCorrupt;
    if (corrupt) call.LogAs(call.args.first(i));
  }
  const bool logs_whole = was_sparse && max_sparse_size_ != kUsualSparseSize && sketch->dense();
  // Elements that went in before the damage came to light are a change too.
  if (changed) sketch.Commit(Event::kPfadd);
  // A replay under the usual setting could leave it sparse.
  if (logs_whole) LogString(call, call.key(), std::move(sketch).Untyped());
  if (corrupt) return Error(kCorrupt);
  return call.reply.Integer(changed);
}

// PFMERGE destination [source ...]
Status HyperLogLogCommands::Merge(Call& call) {
  Union all;
  KB_TRY(all.Gather(call, call.args_from(1)));
  KB_TRY(auto sketch, call.db.EditOrCreate<HyperLogLog>(call.key()));
  if (sketch.is_new()) sketch->Clear();
  sketch->RaiseTo(all.registers, all.any_dense, max_sparse_size_);
  const bool logs_whole = !all.any_dense && max_sparse_size_ != kUsualSparseSize && sketch->dense();
  sketch.Commit(Event::kPfadd);
  if (logs_whole) LogString(call, call.key(), std::move(sketch).Untyped());
  return call.reply.Ok();
}

HyperLogLogCommands::HyperLogLogCommands(CommandTable& table, Settings& settings) {
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"pfadd", Method<&HyperLogLogCommands::Add>, -2, kWrite | kDenyOom | kFast,
       {Key(1, kRW | kInsert)}, {Event::kPfadd},
       "Notes elements in a HyperLogLog."},
      {"pfcount", Count, -2, kReadOnly | kMayReplicate, {Keys(1, -1, kRW | kAccess)},
       {Event::kCountCached},
       "Estimates how many different elements one or more HyperLogLogs have seen."},
      {"pfmerge", Method<&HyperLogLogCommands::Merge>, -2, kWrite | kDenyOom,
       {Key(1, kRW | kAccess | kInsert), Keys(2, -1, kRO | kAccess)}, {Event::kPfadd},
       "Adds to a HyperLogLog all that others have seen."},
  };
  // clang-format on
  table.Add(Group::kHyperLogLog, kRows, this);
  settings.Add({"hll-sparse-max-bytes", BytesValue(max_sparse_size_, 0, INT64_MAX),
                "The size past which a HyperLogLog takes its dense form of 12 kB."});
}

}  // namespace keybell
