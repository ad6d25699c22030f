#include "commands/effects.h"
#include "commands/room.h"
#include "commands/sorted_sets/combination.h"
#include "commands/sorted_sets/commands.h"
#include "commands/sorted_sets/member_writer.h"
#include "engine/call.h"

namespace keybell {
namespace {

using Operation = Combination::Members (Combination::*)();

constexpr Operation kUnion = &Combination::Union;
constexpr Operation kIntersection = &Combination::Intersection;
constexpr Operation kDifference = &Combination::Difference;

// The options that a command takes.
struct Allowed {
  bool weights = false;  // and AGGREGATE
  bool with_scores = false;
  bool limit = false;
};

struct Formula {
  std::vector<Operand> operands;
  Aggregate aggregate = Aggregate::kSum;
  bool with_scores = false;
  int64_t limit = 0;
};

Result<Operand> ReadOperand(Database& db, std::string_view key) {
  const Entry* entry = db.Find(key);
  if (entry == nullptr) return Operand{SortedSet()};
  if (entry->type() == Type::kSortedSet) return Operand{SortedSet(entry->value())};
  if (entry->type() == Type::kSet) return Operand{Set(entry->value())};
  return Error(kWrongType);
}

Aggregate ReadAggregate(ArgReader& reader) {
  if (reader.Accept("min")) return Aggregate::kMin;
  if (reader.Accept("max")) return Aggregate::kMax;
  if (reader.Accept("count")) return Aggregate::kCount;
  if (!reader.Accept("sum")) reader.Fail();
  return Aggregate::kSum;
}

// numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM | MIN | MAX | COUNT] [WITHSCORES]
// [LIMIT limit]
Result<Formula> ReadFormula(const Call& call, Args args, Allowed allowed) {
  KB_TRY(const int64_t count, ToInteger(args[0]));
  if (count < 1) {
    return Error("ERR at least 1 input key is needed for '{}' command", call.command.name);
  }
  ArgReader reader(args.subspan(1));
  Formula formula;
  for (const std::string_view key : reader.Next(count)) {
    KB_TRY(const Operand operand, ReadOperand(call.db, key));
    formula.operands.push_back(operand);
  }
  while (reader.more()) {
    if (allowed.weights && reader.Accept("weights", count)) {
      for (Operand& operand : formula.operands) {
        operand.weight = reader.Double("ERR weight value is not a float");
      }
    } else if (allowed.weights && reader.Accept("aggregate", 1)) {
      formula.aggregate = ReadAggregate(reader);
    } else if (allowed.with_scores && reader.Accept("withscores")) {
      formula.with_scores = true;
    } else if (allowed.limit && reader.Accept("limit", 1)) {
      formula.limit = reader.Take(ToCount(reader.Next(), "ERR LIMIT can't be negative"));
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  return formula;
}

// ZUNION numkeys key [key ...] [options]
template <Operation kOperation>
Status Combine(Call& call) {
  const Allowed allowed{.weights = kOperation != kDifference, .with_scores = true};
  KB_TRY(Formula formula, ReadFormula(call, call.args_from(1), allowed));
  Combination combination(std::move(formula.operands), formula.aggregate);
  const Combination::Members members = (combination.*kOperation)();
  const MemberWriter write(call.reply, members.size(), formula.with_scores);
  for (const ScoredMember member : members) write(member);
  return Ok();
}

// ZUNIONSTORE destination numkeys key [key ...] [options]
template <Operation kOperation, Event kEvent>
Status CombineAndStore(Call& call) {
  const Allowed allowed{.weights = kOperation != kDifference};
  KB_TRY(Formula formula, ReadFormula(call, call.args_from(2), allowed));
  Combination combination(std::move(formula.operands), formula.aggregate);
  const Combination::Members members = (combination.*kOperation)();
  if (formula.aggregate == Aggregate::kCount) {  // which Valkey lacks
    KB_TRY(StoreAndLogResult(call, call.key(), SortedSet::Build(members), kEvent));
  } else {
    KB_TRY(StoreIfFits(call, call.key(), SortedSet::Build(members), kEvent));
  }
  return call.reply.Integer(members.size());
}

// ZINTERCARD numkeys key [key ...] [LIMIT limit]
Status CountCommon(Call& call) {
  KB_TRY(Formula formula, ReadFormula(call, call.args_from(1), {.limit = true}));
  Combination combination(std::move(formula.operands), formula.aggregate);
  const size_t limit = formula.limit > 0 ? formula.limit : SIZE_MAX;
  return call.reply.Integer(combination.IntersectionSize(limit));
}

constexpr KeySpec kInputs = CountedKeys(1, kRO | kAccess);
constexpr std::array<KeySpec, 3> kTargetAndInputs = {Key(1, kOW | kUpdate),
                                                     CountedKeys(2, kRO | kAccess)};

// clang-format off
constexpr CommandRow kRows[] = {
    {"zunion", Combine<kUnion>, -3, kReadOnly, {kInputs}, {},
     "Lists the members that any of the sorted sets has."},
    {"zinter", Combine<kIntersection>, -3, kReadOnly, {kInputs}, {},
     "Lists the members that all of the sorted sets have."},
    {"zdiff", Combine<kDifference>, -3, kReadOnly, {kInputs}, {},
     "Lists the members that only the first sorted set has."},
    {"zintercard", CountCommon, -3, kReadOnly, {kInputs}, {},
     "Counts the members that all of the sorted sets have."},
    {"zunionstore", CombineAndStore<kUnion, Event::kZunionstore>, -4, kWrite | kDenyOom,
     kTargetAndInputs, {Event::kZunionstore, Event::kDel},
     "Stores what ZUNION would list."},
    {"zinterstore", CombineAndStore<kIntersection, Event::kZinterstore>, -4, kWrite | kDenyOom,
     kTargetAndInputs, {Event::kZinterstore, Event::kDel},
     "Stores what ZINTER would list."},
    {"zdiffstore", CombineAndStore<kDifference, Event::kZdiffstore>, -4, kWrite | kDenyOom,
     kTargetAndInputs, {Event::kZdiffstore, Event::kDel},
     "Stores what ZDIFF would list."},
};
// clang-format on

}  // namespace

void AddSortedSetAlgebraCommands(CommandTable& table) { table.Add(Group::kSortedSet, kRows); }

}  // namespace keybell
