#include "engine/engine.h"

#include <algorithm>
#include <cassert>

#include "base/bytes.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/acl/acl.h"
#include "engine/blocking.h"
#include "engine/keyspace_jobs.h"
#include "engine/memory/memory_limit.h"
#include "engine/reply_modes.h"
#include "engine/statistics/statistics.h"
#include "engine/transactions.h"

namespace keybell {
namespace {

// A reply this short takes less room than its request, so running it beats leaving it unread.
constexpr size_t kLongestSmallReply = 16;
// Copying this much makes any command a slow one.
constexpr size_t kSlowOutput = 256 * kKiB;
// How far the time that commands see may fall behind during a batch.
constexpr int64_t kClockLagNanos = 50 * kNanosPerMicro;

void SettleReply(Client& client, uint64_t start) {
  ApplyReplyMode(client, start);
  if (const uint64_t end = client.output_end(); end > start + kLongestSmallReply) {
    client.uncollected += end - start;
  }
}

// Leaves out the events of the keys that a command touches, or that it makes room for.
[[maybe_unused]] EventSet WithoutIncidental(EventSet raised) {
  if (raised.Has(Event::kHexpired)) raised = raised - EventSet{Event::kDel};  // of the emptied key
  return raised - kRemarks - EventSet{Event::kExpired, Event::kHexpired, Event::kEvicted};
}

}  // namespace

Engine::Engine(const Clock& clock, uint64_t random_seed)
    : clock_(clock), random_(random_seed), keyspace_(clock), clients_(clock, settings_, info_) {
  statistics_ = std::make_unique<Statistics>(clock, settings_);
  AddKeyspaceJobs(*this);
  AddJob([this](const TimeSlice& slice) { return clients_.Sweep(slice); });
  AddJob([this](const TimeSlice& slice) { return clients_.departures().Continue(slice); });
  acl_ = std::make_unique<Acl>(*this);
  blocking_ = std::make_unique<Blocking>(*this);
  transactions_ = std::make_unique<Transactions>(*this);
  memory_limit_ = std::make_unique<MemoryLimit>(*this);

  settings_.Add({"databases", IntegerValue(database_count_, 1, Keyspace::kMaxDatabases),
                 "The number of databases.", kFixed, [this] {
                   keyspace_.SetDatabaseCount(static_cast<int>(database_count_));
                   return Ok();
                 }});
  info_.Add("Stats", [this](InfoWriter& out) {
    out.Field("total_commands_processed", commands_processed_);
    out.Field("total_error_replies", statistics_->errors.total());
  });
  info_.OnReset([this] {
    commands_processed_ = 0;
    statistics_->errors = {};
    statistics_->commands.Reset();
  });
}

Engine::~Engine() = default;

void Engine::SwitchGate(Gate& gate, bool on) {
  std::erase(gates_, &gate);
  if (on) gates_.insert(std::ranges::upper_bound(gates_, gate.stage(), {}, &Gate::stage), &gate);
}

void Engine::SwitchDeferrer(Deferrer& deferrer, bool on) {
  std::erase(deferrers_, &deferrer);
  if (on) deferrers_.push_back(&deferrer);
}

void Engine::SwitchWatcher(CommandWatcher& watcher, bool on) {
  std::erase(watchers_, &watcher);
  if (on) watchers_.push_back(&watcher);
}

// From the last, so that a watcher may switch itself off.
[[gnu::noinline]] void Engine::TellWatchers(void (CommandWatcher::*hook)(const Call&),
                                            const Call& call) const {
  for (size_t i = watchers_.size(); i-- > 0;) (watchers_[i]->*hook)(call);
}

[[gnu::noinline]] Status Engine::RunWatched(Call& call) const {
  TellWatchers(&CommandWatcher::BeforeCommand, call);
  for (CommandWatcher* watcher : watchers_) KB_TRY(watcher->Check(call));
  return call.command.handler(call);
}

Status Engine::Admit(const Client& client, const Command& command, Args args) {
  if (!clients_.MayRunCommands(client) && !command.Has(kNoAuth)) [[unlikely]] {
    return Error("NOAUTH Authentication required.");
  }
  if (client.subscribed && client.protocol == Protocol::kResp2 && !command.Has(kWhileSubscribed))
      [[unlikely]] {
    return Error(
        "ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are "
        "allowed in this context",
        command.name);
  }
  if (client.in_transaction && command.Has(kNoMulti)) [[unlikely]] {
    return Error("ERR Command not allowed inside a transaction");
  }
  if (client.role == Client::Role::kReplica && command.Has(kWrite | kReadOnly | kMayReplicate))
      [[unlikely]] {
    return Error(kNotForReplicas);
  }
  for (Gate* gate : gates_) KB_TRY(gate->Admit(client, command, args));
  return Ok();
}

[[gnu::noinline]] void Engine::ReplyWithError(Client& client, const Status& error) {
  statistics_->errors.Count(error.message());
  client.reply().Error(error.message());
}

[[gnu::noinline]] void Engine::Refuse(Client& client, const Command* command, Args args,
                                      const Status& refusal) {
  if (command != nullptr) statistics_->commands.CountRejected(*command);
  const Status abort =
      transactions_->Spoil(client, command != nullptr ? command->name : args[0], refusal);
  ReplyWithError(client, abort.ok() ? refusal : abort);
}

inline void Engine::Handle(Call& call) {
  const Status status = watchers_.empty() ? call.command.handler(call) : RunWatched(call);
  if (!status.ok()) [[unlikely]] {
    statistics_->commands.CountFailed(call.command);
    ReplyWithError(call.client, status);
  }
}

[[gnu::noinline]] void Engine::HandleTimed(Call& call) {
  const bool rerun = CommandStatistics::IsRerun(call.client, call.command);
  const CommandStatistics::Mark start = statistics_->commands.Now();
  Handle(call);
  statistics_->commands.EndCall(call, start, rerun);
  if (rerun) --commands_processed_;  // it was counted when it blocked
}

// The log and replicas know a command only by its own name.
[[gnu::noinline]] void Engine::InvokeRenamed(Client& client, const Command& command, Args args) {
  std::vector<std::string_view> words(args.begin(), args.end());
  words[0] = command.first_word();
  Invoke(client, command, words);
}

void Engine::Invoke(Client& client, const Command& command, Args args) {
  if (command.renamed && args[0] != command.first_word()) [[unlikely]] {
    return InvokeRenamed(client, command, args);
  }
  Call call{args,
            keyspace_.db(client.db),
            client.reply(),
            command,
            client,
            *this,
            journal_.on() ? &journal_ : nullptr};
  if (statistics_->commands.CountUntimed(client, command, args)) [[likely]] {
    Handle(call);
  } else {
    HandleTimed(call);
  }
  assert((WithoutIncidental(keyspace_.observers().TakeRaised()) - command.events).empty() &&
         "the command raised an event that its row does not list");
  journal_.EndCommand(call.db.index(), args);
  if (!watchers_.empty()) TellWatchers(&CommandWatcher::AfterCommand, call);
  ++commands_processed_;
}

Status Engine::Replay(Client& client, const Command& command, Args args) {
  Call call{args, keyspace_.db(client.db), client.reply(), command, client, *this, nullptr};
  const bool live = client.role == Client::Role::kPrimary;
  if (live && !watchers_.empty()) TellWatchers(&CommandWatcher::BeforeCommand, call);
  for (CommandWatcher* watcher : watchers_) KB_TRY(watcher->Check(call));
  const bool timed = live && !statistics_->commands.CountUntimed(client, command, args);
  const auto start = timed ? statistics_->commands.Now() : CommandStatistics::Mark{};
  Status status = command.handler(call);
  if (timed) statistics_->commands.EndCall(call, start, false);
  keyspace_.observers().TakeRaised();
  if (live && !watchers_.empty()) TellWatchers(&CommandWatcher::AfterCommand, call);
  commands_processed_ += live ? 1 : 0;
  return status;
}

Status Engine::ApplyNote(int db, std::string_view note) {
  for (Annex* annex : annexes_) {
    KB_TRY(const bool applied, annex->ApplyNote(db, note));
    if (applied) return Ok();
  }
  if (!note.starts_with(kRequires)) return Ok();
  return Error("it needs a later version of Keybell, for {}", QuoteStart(note));
}

inline void Engine::Dispatch(Client& client, const Command* command, Args args) {
  client.last_command = command;
  if (command == nullptr) [[unlikely]] {
    Refuse(client, commands_.Identify(args), args, commands_.Explain(args));
  } else if (const Status admitted = Admit(client, *command, args); !admitted.ok()) [[unlikely]] {
    Refuse(client, command, args, admitted);
  } else if (client.in_transaction && !command->Has(kNeverQueued)) {
    transactions_->Queue(client, *command, args);
  } else {
    Invoke(client, *command, args);
  }
}

[[gnu::flatten]] void Engine::Execute(Client& client, const Command* command, Args args) {
  const uint64_t output_before = client.output_end();
  clients_.BeginReply(client);
  Dispatch(client, command, args);
  SettleReply(client, output_before);
  journal_.EndUnit();
  clients_.EndReply(client);
}

bool Engine::Defer(const Request& request) {
  Client& client = *request.client;
  if (request.command == nullptr) return false;
  const auto must_wait = [&](int db, const Command& command, Args args) {
    return std::ranges::any_of(deferrers_, [&](Deferrer* deferrer) {
      return deferrer->MustWait(client, keyspace_.db(db), command, args);
    });
  };
  const bool waits = client.in_transaction ? request.command->name == "exec" &&
                                                 Transactions::AnyQueued(client, must_wait)
                                           : must_wait(client.db, *request.command, request.args);
  if (!waits) return false;
  client.state = Client::State::kDeferred;
  client.last_command = request.command;
  clients_.Attend(client);
  deferred_ids_.push_back(client.id);
  return true;
}

void Engine::ResumeDeferred() {
  for (const uint64_t id : std::exchange(deferred_ids_, {})) {
    Client* client = clients_.Find(id);
    if (client == nullptr || client->state != Client::State::kDeferred) continue;
    client->state = Client::State::kReady;
    client->active_at = clock_.SteadyMicros();  // the wait was no idleness
    clients_.Attend(*client);
  }
}

Status Engine::Stop(const StopRequest& request) {
  if (busy_ && journal_.in_unit()) {
    // Half a script is not kept, and nobody may hear of what is lost with it.
    journal_.EndUnit();
    journal_.Switch(false);
    for (auto& [id, client] : clients_.all()) clients_.Drop(client);
  }
  if (stop_delayer_ != nullptr && !stopping_ && !busy_ && stop_delayer_->Delay(request))
    return Ok();
  if (before_stop_ && !stopping_) KB_TRY(before_stop_(request));
  stopping_ = true;
  return Ok();
}

void Engine::Fail(Status cause) {
  if (!failure_.ok()) return;
  Log(LogLevel::kWarning, "{}", cause.message());
  failure_ = std::move(cause);
  stopping_ = true;
}

bool Engine::ServeWhileBusy(Client& running) {
  if (!busy_turn_) return false;
  const bool all_logged = !journal_.in_unit();
  if (all_logged && last_job_) {
    last_job_(TimeSlice(clock_, kSliceMicros));
    holds_.AwaitSync(running);  // in case it was, since its reply is yet to come
  }
  if (stopping_) return false;
  was_busy_ = busy_ = true;
  // A lease cannot be renewed meanwhile, so that output waits for its check.
  const bool signalled = busy_turn_(running, all_logged && !lease_check_);
  busy_ = false;
  return signalled;
}

void Engine::RunWhileBusy(std::span<Request> requests) {
  for (Request& request : requests) {
    if (!request.client->CanRun() || stopping_) continue;
    request.ran = true;
    if (request.args.empty()) continue;
    ++request.client->commands;
    const uint64_t output_before = request.client->output_end();
    Dispatch(*request.client, request.command, request.args);
    SettleReply(*request.client, output_before);
    clients_.Attend(*request.client);
  }
}

// Takes the first client's requests until it is time to look at the clock. Returns how many.
inline size_t Engine::RunSome(std::span<Request> requests, int64_t look_at) {
  Client& client = *requests.front().client;
  size_t count = 0;
  for (Request& request :
       requests.first(std::min(requests.size(), CommandStatistics::kLongestRun))) {
    if (request.client != &client) break;
    ++count;
    if (!client.CanRun()) continue;
    if (!deferrers_.empty() && Defer(request)) [[unlikely]] {
      continue;
    }
    request.ran = true;
    if (request.args.empty()) continue;
    ++client.commands;
    Execute(client, request.command, request.args);
    blocking_->ServeReady();
    if (client.uncollected >= kSlowOutput) break;
    const bool quick = request.command == nullptr || request.command->Has(kFast | kBrief);
    if (!quick && (stopping_ || was_busy_ || statistics_->commands.last_reading() >= look_at)) {
      break;
    }
  }
  return count;
}

void Engine::Run(std::span<Request> requests) {
  for (Request& request : requests) {
    if (!request.args.empty()) request.command = commands_.Resolve(request.args);
  }
  if (busy_) [[unlikely]] {
    return RunWhileBusy(requests);
  }
  was_busy_ = false;
  if (lease_check_) lease_check_();
  prefetcher_.Warm(requests, keyspace_);

  // All these requests have arrived by now and none has been answered, so one reading serves them.
  keyspace_.ReadClock();
  CommandStatistics& statistics = statistics_->commands;
  CommandStatistics::Mark mark = statistics.Now();
  int64_t clock_read_at = mark.nanos;
  const int64_t slice_end = mark.nanos + kSliceMicros * kNanosPerMicro;
  while (!requests.empty()) {
    const std::span<Request> run =
        requests.first(RunSome(requests, clock_read_at + kClockLagNanos));
    if (was_busy_) return;  // the other requests have been given back
    requests = requests.subspan(run.size());
    mark = statistics.EndRun(run, mark);
    if (stopping_ || mark.nanos > slice_end) return;
    if (mark.nanos - clock_read_at < kClockLagNanos) continue;
    keyspace_.ReadClock();
    clock_read_at = mark.nanos;
  }
}

Wake Engine::RunJobs() {
  // Most jobs find no work, in less time than it takes to read the clock for a new slice.
  constexpr int64_t kAsGoodAsNewNanos = 10 * kNanosPerMicro;
  std::optional<TimeSlice> slice;
  int64_t sliced_at = 0;
  Wake wake;
  const auto run = [&](const Job& job) {
    if (const int64_t now = clock_.QuickNanos();
        !slice || static_cast<uint64_t>(now - sliced_at) > kAsGoodAsNewNanos) {
      slice.emplace(clock_, kSliceMicros);
      sliced_at = now;
    }
    wake = Earlier(wake, job(*slice));
    journal_.EndUnit();
  };
  if (lease_check_) lease_check_();
  if (!stopping_) std::ranges::for_each(jobs_, run);
  // A job's changes can wake blocked commands, whose own changes can make work for jobs.
  if (blocking_->has_ready()) keyspace_.ReadClock();
  if (blocking_->ServeReady()) wake = Wake::Now();
  // A job can wake slots, after expiry has had its turn.
  if (keyspace_.by_slot() && keyspace_.has_expiry_work()) wake = Wake::Now();
  if (last_job_) run(last_job_);
  if (lease_check_) lease_check_();
  return wake;
}

}  // namespace keybell
