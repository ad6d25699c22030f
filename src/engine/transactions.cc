#include "engine/transactions.h"

#include <algorithm>
#include <map>

#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "engine/saved_words.h"
#include "engine/statistics/statistics.h"

namespace keybell {

// A client keeps this from its first MULTI or WATCH on, so that later ones allocate nothing.
struct Transaction {
  struct Queued {
    const Command* command;
    size_t words;
  };

  using Name = std::pair<int, std::string_view>;
  struct Watch {
    Transactions::Watchers::Ticket ticket;
    uint64_t changes;
  };

  bool WatchIsBroken() const {
    return std::ranges::any_of(watched, [](const auto& named) {
      return named.second.ticket.state().changes != named.second.changes;
    });
  }

  BufferVector<Queued> queued;
  SavedWords words;
  // By database and key, so that watching a key again takes no memory.
  std::map<Name, Watch, std::less<>, BufferAllocator<std::pair<const Name, Watch>>> watched;
  size_t watched_bytes = 0;
  bool spoiled = false;
};

namespace {

// As in Redis, a stream's groups and counters are not watched, but its making by XGROUP is.
constexpr EventSet kWatchedChanges =
    (kAnnouncedChanges | EventSet{Event::kNew, Event::kCountCached}) -
    EventSet{Event::kXsetid,      Event::kXgroupCreate,         Event::kXgroupDestroy,
             Event::kXgroupSetid, Event::kXgroupCreateconsumer, Event::kXgroupDelconsumer};

// If not, this writes its reply.
[[gnu::cold]] bool IsStillAllowed(Call& exec, const Command& command, Args args) {
  const Status allowed = exec.engine.acl().AdmitAgain(exec.client, command, args);
  if (allowed.ok()) return true;
  exec.engine.statistics().errors.Count(allowed.message());
  exec.reply.Error(allowed.message());
  return false;
}

Status Aborted(const Status& cause) {
  std::string_view text = cause.message();
  // Clients tell these by their codes, and wait or go elsewhere.
  for (const std::string_view code : {"FEEDFULL ", "MOVED ", "CROSSSLOT ", "CLUSTERDOWN "}) {
    if (text.starts_with(code)) return Error(text);
  }
  if (text.starts_with("ERR ")) text.remove_prefix(4);
  return Error("EXECABORT Transaction discarded because of: {}", text);
}

}  // namespace

Transactions::Transactions(Engine& engine) : engine_(engine) {
  constexpr uint32_t kAnyTime = kNoScript | kLoading | kStale;
  constexpr uint32_t kLight = kAnyTime | kFast | kAllowBusy;
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"multi", Method<&Transactions::Multi>, 1, kLight | kNeverQueued, {}, {},
       "Starts queueing commands for EXEC."},
      {"exec", Method<&Transactions::Exec>, 1, kAnyTime | kSkipSlowlog | kNeverQueued, {}, {},
       "Runs the queued commands as one unit."},
      {"discard", Method<&Transactions::Discard>, 1, kLight | kNeverQueued, {}, {},
       "Throws the queued commands away."},
      {"watch", Method<&Transactions::Watch>, -2, kLight | kNeverQueued, {Keys(1, -1, kRO)}, {},
       "Makes the next EXEC depend on these keys not changing."},
      {"unwatch", Method<&Transactions::Unwatch>, 1, kLight, {}, {},
       "Stops watching all keys."},
  };
  // clang-format on
  engine.commands().Add(Group::kTransactions, kRows, this);
  engine.clients().OnRelease([this](Client& client) {
    End(client);
    client.transaction = nullptr;
    by_client_id_.erase(client.id);
  });
  engine.info().Add("Clients", [this](InfoWriter& out) {
    size_t watching = 0;
    for (const auto& [id, state] : by_client_id_) watching += state->watched.empty() ? 0 : 1;
    out.Field("watching_clients", watching);
    out.Field("total_watched_keys", watchers_.size());
  });
}

Transactions::~Transactions() = default;

Transaction& Transactions::StateOf(Client& client) {
  if (client.transaction == nullptr) {
    client.transaction = (by_client_id_[client.id] = std::make_unique<Transaction>()).get();
  }
  return *client.transaction;
}

Transactions::Figures Transactions::FiguresOf(const Client& client) {
  const Transaction* transaction = client.transaction;
  if (transaction == nullptr) return {};
  return {client.in_transaction ? std::ssize(transaction->queued) : -1, transaction->words.memory(),
          transaction->watched.size(), transaction->WatchIsBroken()};
}

bool Transactions::AnyQueued(const Client& client,
                             FunctionRef<bool(int, const Command&, Args)> test) {
  Args words = client.transaction->words.View();
  for (const auto [command, count] : client.transaction->queued) {
    if (test(client.db, *command, words.first(count))) return true;
    words = words.subspan(count);
  }
  return false;
}

SharedBlock Transactions::HandOver(const Client& client, std::string_view argument) {
  return client.transaction->words.HandOver(argument);
}

Status Transactions::Multi(Call& call) {
  if (call.client.in_transaction) return Error("ERR MULTI calls can not be nested");
  StateOf(call.client);
  call.client.in_transaction = true;
  return call.reply.Ok();
}

void Transactions::Queue(Client& client, const Command& command, Args args) {
  Transaction& transaction = *client.transaction;
  client.reply().Encoded("+QUEUED\r\n");
  if (transaction.spoiled) return;
  transaction.queued.push_back({&command, args.size()});
  transaction.words.Append(args, &client.input);
  if (transaction.words.memory() > engine_.clients().max_input_size()) {
    engine_.clients().DropForInput(client);
  }
}

Status Transactions::Spoil(Client& client, std::string_view command_name, const Status& refusal) {
  if (EqualsIgnoringCase(command_name, "exec")) {
    End(client);
    return Aborted(refusal);
  }
  if (client.in_transaction) client.transaction->spoiled = true;
  return Ok();
}

// What was admitted when it was queued may not be now, and then none of it may run.
Status Transactions::AdmitQueued(const Client& client, Args words) {
  if (client.transaction->spoiled) {
    return Error("EXECABORT Transaction discarded because of previous errors.");
  }
  for (const auto [command, count] : client.transaction->queued) {
    const Status admitted = engine_.Admit(client, *command, words.first(count));
    if (!admitted.ok()) return Aborted(admitted);
    words = words.subspan(count);
  }
  return Ok();
}

Status Transactions::Exec(Call& call) {
  Client& client = call.client;
  if (!client.in_transaction) return Error("ERR EXEC without MULTI");
  Transaction& transaction = *client.transaction;
  Args words = transaction.words.View();

  Status admitted = AdmitQueued(client, words);
  // Looking at a key expires it if it is overdue, which breaks the watch.
  for (const auto& [name, watch] : transaction.watched) {
    engine_.keyspace().db(watch.ticket.db).Peek(watch.ticket.key());
  }
  if (admitted.ok() && transaction.WatchIsBroken()) {
    call.reply.NullArray();
  } else if (admitted.ok()) {
    ForgetWatches(transaction);
    call.reply.Array(transaction.queued.size());
    const uint64_t acl_changes = engine_.acl().changes();
    for (const auto [command, count] : transaction.queued) {
      if (engine_.acl().changes() == acl_changes ||
          IsStillAllowed(call, *command, words.first(count))) {
        engine_.Invoke(client, *command, words.first(count));
      }
      words = words.subspan(count);
      // The server was shut down during a busy script, so the rest could not be kept.
      if (engine_.stopping() && engine_.failure().ok()) [[unlikely]] {
        engine_.clients().Drop(client);
        break;
      }
    }
  }
  engine_.memory_limit().set_ruling(MemoryLimit::Ruling::kNone);
  End(client);
  return admitted;
}

Status Transactions::Discard(Call& call) {
  if (!call.client.in_transaction) return Error("ERR DISCARD without MULTI");
  End(call.client);
  return call.reply.Ok();
}

void Transactions::End(Client& client) {
  constexpr size_t kQueueKept = 1024;
  client.in_transaction = false;
  Transaction* transaction = client.transaction;
  if (transaction == nullptr) return;
  ForgetWatches(*transaction);
  transaction->queued.clear();
  if (transaction->queued.capacity() > kQueueKept) transaction->queued.shrink_to_fit();
  transaction->words.Clear();
  transaction->spoiled = false;
}

Status Transactions::Watch(Call& call) {
  constexpr size_t kBytesPerWatch = 200;  // about, beside the name
  if (call.client.in_transaction) return Error("ERR WATCH inside MULTI is not allowed");
  Transaction& transaction = StateOf(call.client);
  const int db = call.db.index();
  for (const std::string_view key : call.args_from(1)) {
    call.db.Peek(key);  // a key that is overdue now must not count as expiring later
    if (transaction.watched.contains(Transaction::Name{db, key})) continue;
    transaction.watched_bytes += kBytesPerWatch + key.size();
    if (transaction.watched_bytes > engine_.clients().max_input_size()) {
      // After a mere error, an EXEC that is on its way would run unguarded.
      engine_.clients().DropForInput(call.client);
      return Ok();
    }
    const auto ticket = watchers_.Join(db, key, transaction);
    transaction.watched.insert({{db, ticket.key()}, {ticket, ticket.state().changes}});
  }
  engine_.keyspace().observers().Listen(*this, {kWatchedChanges});
  return call.reply.Ok();
}

Status Transactions::Unwatch(Call& call) {
  ForgetWatches(StateOf(call.client));
  return call.reply.Ok();
}

void Transactions::ForgetWatches(Transaction& transaction) {
  if (transaction.watched.empty()) return;
  for (const auto& [name, watch] : transaction.watched) watchers_.Leave(watch.ticket);
  transaction.watched.clear();
  transaction.watched_bytes = 0;
  if (watchers_.size() == 0) engine_.keyspace().observers().Listen(*this, {});
}

void Transactions::AfterChange(const Change& change) {
  if (Version* version = watchers_.Find(change.db, change.key)) ++version->changes;
}

void Transactions::BreakWatches(int db, const Database& on_keys_of) {
  for (auto& [key, version] : watchers_.In(db)) {
    if (on_keys_of.Holds(key)) ++version.changes;
  }
}

void Transactions::AfterSlotsLeft(const SlotSet& slots) {
  for (auto& [key, version] : watchers_.In(0)) {
    if (slots[SlotOf(key)]) ++version.changes;
  }
}

void Transactions::AfterSwap(const Database& first, const Database& second) {
  for (const int db : {first.index(), second.index()}) {
    BreakWatches(db, first);
    BreakWatches(db, second);
  }
}

}  // namespace keybell
