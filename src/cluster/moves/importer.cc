#include "cluster/moves/importer.h"

#include <utility>
#include <vector>

#include "base/text.h"

namespace keybell::cluster {
namespace {

constexpr std::string_view kDone = "OK";
constexpr std::string_view kOutOfStep = "ERR the data of the move is out of order or incomplete";

bool IsFlush(const Command& command) {
  return command.name == "flushall" || command.name == "flushdb";
}

// It is no kWrite, or the permission to write some keys would be enough to run it.
// clang-format off
constexpr CommandRow kRows[] = {
    {"cluster|import", Method<&Importer::Import>, -4, kAdmin | kNoScript | kNoMulti | kMayReplicate,
     {}, {}, "Takes the keys of slots from another shard. Only nodes send it."},
};
// clang-format on

}  // namespace

Importer::Importer(const Commons& commons, const Ledger& ledger, FeedHandoff& feeds)
    : commons_(commons),
      engine_(commons.engine),
      ledger_(ledger),
      feeds_(feeds),
      proposer_(commons.etcd, commons.engine.clock()) {
  engine_.commands().Add(Group::kCluster, kRows, this);
}

const Move* Importer::move_to_here() const {
  const Move* move = ledger_.move();
  const View& view = commons_.view;
  return move != nullptr && view.term() != 0 && move->target == view.self().shard ? move : nullptr;
}

void Importer::Reconsider() {
  if (!arrival_) return;
  if (const Move* move = move_to_here(); move == nullptr || move->id != arrival_->move.id) {
    arrival_.reset();
    engine_.SwitchDeferrer(*this, false);
    engine_.SwitchWatcher(*this, false);
  }
  engine_.ResumeDeferred();
}

void Importer::Work() {
  if (!arrival_ || !arrival_->settling || arrival_->settled) return;
  if (!arrival_->mark) arrival_->mark = commons_.safekeeping.Begin();
  // Only a snapshot from after the seal has the keys as they ever were, and each of them whole.
  if (arrival_->sealed && arrival_->intake.received() > 0) {
    const Result<bool> saved = commons_.safekeeping.IsSaved(*arrival_->mark);
    if (!saved.ok()) arrival_->failure = fmt::format("MISCONF {}", saved.message());
    arrival_->saving = !saved.ok() || !*saved;
  }
  arrival_->settled = !arrival_->saving && commons_.safekeeping.IsSafe(*arrival_->mark);
}

// CLUSTER IMPORT move BEGIN | DATA offset bytes | SEAL offset slots keys feeds | SETTLE
Status Importer::Import(Call& call) {
  KB_TRY(commons_.view.CheckEnabled());
  KB_TRY(const int64_t id, ToInteger(call.args[2]));
  const std::string verb = ToUpper(call.args[3]);
  if (verb == "BEGIN" && call.args.size() == 4) {
    KB_TRY(const std::string_view reply, Begin(call, id));
    return call.reply.Simple(reply);
  }
  if (!arrival_ || arrival_->move.id != id) return Error("ERR no such move comes to this node");
  if (!arrival_->failure.empty()) return Error(arrival_->failure);
  Answer reply = Continue(call, verb, call.args_from(4));
  if (reply.ok()) return call.reply.Simple(*reply);
  arrival_->failure = reply.message();
  return std::move(reply).status();
}

Importer::Answer Importer::Begin(const Call& call, int64_t id) {
  const Move* move = move_to_here();
  if (move == nullptr || move->id != id) return "the target has not heard of the move from etcd";
  const SlotSet slots = move->slots.AsSet();
  KB_TRY(CheckMayWrite(call));
  if (arrival_) return arrival_->intake.received() == 0 ? Answer(kDone) : Error(kOutOfStep);
  KB_TRY(CheckHasNoKeys(slots));

  // First the slots become leftovers, so that their keys are deleted however the move may fail. The
  // source could not do that, since keys that were here before must never be.
  if ((slots & ~commons_.view.holding().leftovers).any()) {
    if (proposer_.ready()) {
      SlotMap map = commons_.view.topology().slots;
      map[move->target].leftovers |= slots;
      Etcd::Transaction transaction = ledger_.Unchanged();
      RequireTerms(transaction, *move);
      transaction.Put(std::string(kSlotsKey), FormatSlotMap(map));
      proposer_.Propose(std::move(transaction));
    }
    return "the target waits for etcd";
  }
  arrival_.emplace(engine_, *move);
  engine_.keyspace().observers().Listen(*this, {});
  engine_.SwitchDeferrer(*this, true);
  return kDone;
}

Importer::Answer Importer::Continue(const Call& call, std::string_view verb, Args args) {
  KB_TRY(CheckMayWrite(call));
  if (verb == "SETTLE" && args.empty()) {
    arrival_->settling = true;
    if (arrival_->saving) return kSaving;
    return arrival_->settled ? kDone : "the target waits for its replicas and its log";
  }
  const bool is_data = verb == "DATA" && args.size() == 2;
  if (!is_data && (verb != "SEAL" || args.size() != 4)) return Error(kSyntaxError);
  if (arrival_->sealed || ParseUnsigned(args[0]) != arrival_->intake.received()) {
    return Error(kOutOfStep);
  }
  arrival_->settling = arrival_->settled = false;
  arrival_->mark.reset();
  KB_TRY(is_data ? arrival_->intake.Take(args[1]) : Seal(args.subspan(1)));
  return kDone;
}

// slots keys feeds
Status Importer::Seal(Args args) {
  const Move& move = arrival_->move;
  KB_TRY(const int64_t count, ToIntegerIn(args[0], 1, move.slots.size()));
  KeyTable& table = engine_.keyspace().db(0).store().table();
  size_t keys = 0;
  for (int i = 0; i < count; ++i) keys += table.OfSlot(move.slots[i]).size();
  if (!arrival_->intake.unfinished().empty() || ParseUnsigned(args[1]) != keys) {
    return Error(kOutOfStep);
  }
  Status received = feeds_.Receive(args[2], move.home);
  // It has given the journal its own effects.
  engine_.journal().Settle();
  engine_.keyspace().observers().TakeRaised();
  KB_TRY(std::move(received));
  arrival_->sealed = true;
  engine_.SwitchWatcher(*this, true);
  return Ok();
}

Status Importer::CheckMayWrite(const Call& call) const {
  if (!commons_.view.in_office()) return Error("CLUSTERDOWN it is not sure of its lease");
  Command as_write = call.command;
  as_write.flags |= kWrite;
  // The log needs room for all that these bytes may complete.
  std::vector<std::string_view> words(call.args.begin(), call.args.end());
  if (arrival_) words.push_back(arrival_->intake.unfinished());
  KB_TRY(engine_.Admit(call.client, as_write, words));
  return engine_.keyspace().overdue() == Overdue::kExpire ? Ok()
                                                          : Error("ERR its writes are paused");
}

Status Importer::CheckHasNoKeys(const SlotSet& slots) const {
  KeyTable& table = engine_.keyspace().db(0).store().table();
  for (Slot slot = 0; slot < kSlotCount; ++slot) {
    if (!slots[slot] || table.OfSlot(slot).empty()) continue;
    return Error(
        "ERR it has keys in slot {}, which no move brought. Its data or etcd's may be from an old "
        "backup. CLUSTER REBALANCE PURGE {} deletes all its keys in other shards' slots",
        slot, commons_.view.self().shard);
  }
  return Ok();
}

void Importer::BeforeFlush(const Database& /*db*/) {
  if (arrival_) arrival_->failure = "ERR it was flushed";
}

// Once it may have vouched for the keys, a flush could no longer stop the move.
bool Importer::MustWait(const Client& /*client*/, Database& /*db*/, const Command& command,
                        Args args) {
  if (command.name == kRows[0].name) {
    return EqualsIgnoringCase(args[3], "data") && arrival_->intake.AwaitsSnapshot();
  }
  return guards_keys() && commons_.view.in_office() && IsFlush(command);
}

// For a script's, which cannot wait.
Status Importer::Check(const Call& call) {
  if (!guards_keys() || !IsFlush(call.command)) return Ok();
  return Error("TRYAGAIN Slots are about to move to this shard");
}

}  // namespace keybell::cluster
