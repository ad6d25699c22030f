#include "engine/blocking.h"

#include <algorithm>

#include "engine/engine.h"
#include "engine/reply_modes.h"
#include "engine/saved_words.h"
#include "engine/statistics/statistics.h"

namespace keybell {

struct Waiter {
  Client& client;
  const Command& command;
  Type type;
  bool needs_keys;
  bool interruptible;
  std::function<void(Reply)> time_out_reply;
  SavedWords words;
  BufferVector<Blocking::Queues::Ticket> tickets;
  decltype(Blocking::waiters_)::iterator place;
  std::optional<decltype(Blocking::retries_)::iterator> retry;
};

namespace {

// These leave a key with nothing new for anyone. If they empty it, a `del` follows.
constexpr EventSet kNeverWaking = {Event::kExpire,
                                   Event::kPersist,
                                   Event::kLpop,
                                   Event::kRpop,
                                   Event::kZpopmin,
                                   Event::kZpopmax,
                                   Event::kXdel,
                                   Event::kXtrim,
                                   Event::kXgroupCreateconsumer,
                                   Event::kXgroupDelconsumer};

}  // namespace

void Blocking::Demand::Tally(const Waiter& waiter, int sign) {
  by_type[static_cast<size_t>(waiter.type)] += sign;
  needing_key += waiter.needs_keys ? sign : 0;
}

bool Blocking::Demand::IsMetBy(const Entry* entry) const {
  return needing_key > 0 || (entry != nullptr && by_type[static_cast<size_t>(entry->type())] > 0);
}

Blocking::Blocking(Engine& engine) : engine_(engine) {
  engine.AddJob([this](const TimeSlice& slice) { return TimeOut(slice); });
  engine.AddJob([this](const TimeSlice& slice) { return Retry(slice); });
  engine.clients().OnRelease([this](Client& client) { Release(client); });
  engine.info().Add("Clients", [this](InfoWriter& out) {
    const auto deferred = std::ranges::count_if(engine_.clients().all(), [](const auto& numbered) {
      return numbered.second.state == Client::State::kDeferred;
    });
    out.Field("blocked_clients", std::ssize(waiters_) + deferred);
    out.Field("total_blocking_keys", queues_.size());
  });
}

Blocking::~Blocking() = default;

Status Blocking::Block(const Call& call, const Wait& wait) {
  Client& client = call.client;
  client.state = Client::State::kBlocked;
  if (client.waiter != nullptr) {
    SetRetry(*client.waiter, wait.retry_at);
    return Ok();
  }

  const auto place = waiters_.emplace(SteadyTimeAfter(engine_.clock(), wait.timeout),
                                      new Waiter{client, call.command, wait.type, wait.needs_keys,
                                                 wait.interruptible, wait.time_out_reply});
  Waiter& waiter = *place->second;
  waiter.place = place;
  waiter.words.Append(wait.rerun_as.empty() ? call.args : wait.rerun_as);
  for (const std::string_view key : wait.keys) {
    const Queues::Queue* queue = queues_.Find(client.db, key);
    if (queue != nullptr && queue->members.back() == &waiter) continue;  // named twice
    waiter.tickets.emplace_back(queues_.Join(client.db, key, waiter)).state().Tally(waiter, +1);
  }
  client.waiter = &waiter;
  needing_keys_ += waiter.needs_keys ? 1 : 0;
  SetRetry(waiter, wait.retry_at);
  if (waiters_.size() == 1) Listen();
  return Ok();
}

void Blocking::Listen() {
  EventSet events = kAnnouncedChanges - kNeverWaking;
  if (!retries_.empty()) events.Add(Event::kGroupProgress);
  engine_.keyspace().observers().Listen(*this, {waiters_.empty() ? EventSet() : events});
}

void Blocking::SetRetry(Waiter& waiter, std::optional<int64_t> time) {
  const bool had_none = retries_.empty();
  if (const auto old = std::exchange(waiter.retry, std::nullopt)) retries_.erase(*old);
  if (time) waiter.retry = retries_.emplace(*time, &waiter);
  if (had_none != retries_.empty()) Listen();
}

void Blocking::Release(Client& client) {
  Waiter* waiter = std::exchange(client.waiter, nullptr);
  if (waiter == nullptr) return;
  SetRetry(*waiter, std::nullopt);
  for (const Queues::Ticket& ticket : waiter->tickets) {
    ticket.state().Tally(*waiter, -1);
    queues_.Leave(ticket);
  }
  needing_keys_ -= waiter->needs_keys ? 1 : 0;
  waiters_.erase(waiter->place);
  if (waiters_.empty()) Listen();
}

void Blocking::EndWait(Client& client) {
  Release(client);
  // The wait was no idleness, or `timeout` could close the client before its reply has left.
  client.active_at = engine_.clock().SteadyMicros();
}

void Blocking::Unblock(Client& client, const Status& error) {
  if (!error.ok()) {
    engine_.statistics().errors.Count(error.message());
    Answer(client, [&error](Reply reply) { reply.Error(error.message()); });
  } else if (const auto write = std::move(client.waiter->time_out_reply)) {
    Answer(client, write);
  } else {
    Answer(client, [](Reply reply) { reply.NullArray(); });
  }
}

bool Blocking::IsInterruptible(const Client& client) {
  return client.state == Client::State::kBlocked && client.waiter != nullptr &&
         client.waiter->interruptible;
}

void Blocking::Answer(Client& client, FunctionRef<void(Reply)> write) {
  EndWait(client);
  if (client.state != Client::State::kBlocked) return;
  client.state = Client::State::kReady;
  const uint64_t start = client.output_end();
  write(client.reply());
  ApplyReplyMode(client, start);
  engine_.clients().Attend(client);
}

void Blocking::ReleaseWrites() {
  if (--write_holds_ > 0) return;
  for (const Database& db : engine_.keyspace().databases()) MarkAllReady(db.index());
}

void Blocking::Readmit(FunctionRef<Status(const Client&, const Command&, Args)> admit) {
  for (auto next = waiters_.begin(); next != waiters_.end();) {
    Waiter& waiter = *(next++)->second;
    if (waiter.tickets.empty()) continue;
    const Status admitted = admit(waiter.client, waiter.command, waiter.words.View());
    if (!admitted.ok()) Unblock(waiter.client, admitted);
  }
  for (const Database& db : engine_.keyspace().databases()) MarkAllReady(db.index());
}

Wake Blocking::TimeOut(const TimeSlice& slice) {
  while (!waiters_.empty()) {
    const auto& [time, waiter] = *waiters_.begin();
    if (time > slice.start()) return {.steady = time};
    Unblock(waiter->client, Ok());
    if (slice.IsOver()) return Wake::Now();
  }
  return {};
}

Wake Blocking::Retry(const TimeSlice& slice) {
  while (!retries_.empty()) {
    const auto [time, waiter] = *retries_.begin();
    if (time > kNever / kMicrosPerMilli) break;
    engine_.keyspace().ReadClock();
    if (time > engine_.keyspace().now()) return {.wall = time * kMicrosPerMilli};
    SetRetry(*waiter, kNever);
    if (waiter->client.state == Client::State::kBlocked) Rerun(*waiter);
    if (slice.IsOver()) return Wake::Now();
  }
  return {};
}

void Blocking::MarkReady(int db, std::string_view key, Queues::Queue& queue) {
  if (!std::exchange(queue.ready, true)) ready_.push_back({db, BufferString(key)});
}

void Blocking::MarkAllReady(int db) {
  for (auto& [key, queue] : queues_.In(db)) MarkReady(db, key, queue);
}

void Blocking::AfterChange(const Change& change) {
  // Nothing waits for a string, unless it has replaced a key that is needed.
  if (change.type == Type::kString && needing_keys_ == 0) return;
  Queues::Queue* queue = queues_.Find(change.db, change.key);
  if (queue == nullptr) return;
  if (change.event != Event::kGroupProgress) return MarkReady(change.db, change.key, *queue);
  // Left to the job, so that one rerun serves a whole batch of acknowledgements.
  for (Waiter* waiter : queue->members) {
    if (waiter->retry && (*waiter->retry)->first != 0) SetRetry(*waiter, 0);
  }
}

void Blocking::AfterSwap(const Database& first, const Database& second) {
  MarkAllReady(first.index());
  MarkAllReady(second.index());
}

void Blocking::ServeAll() {
  while (!ready_.empty()) {
    const ReadyKey ready = std::move(ready_.front());
    ready_.pop_front();
    Serve(ready);
  }
}

void Blocking::Serve(const ReadyKey& ready) {
  Queues::Queue* queue = queues_.Find(ready.db, ready.key);
  if (queue == nullptr) return;
  queue->ready = false;
  // A rerun can remove its own waiter and no other, and the queue goes with its last one.
  auto next = queue->members.begin();
  for (size_t left = queue->members.size(); left > 0; --left) {
    Waiter& waiter = **next++;
    const Entry* entry = engine_.keyspace().db(ready.db).Peek(ready.key);
    if (!queue->IsMetBy(entry)) return;
    const bool fits = entry != nullptr && entry->type() == waiter.type;
    if ((fits || waiter.needs_keys) && waiter.client.state == Client::State::kBlocked) {
      Rerun(waiter);
    }
  }
}

void Blocking::Rerun(Waiter& waiter) {
  if (write_holds_ > 0 && waiter.command.Has(kWrite)) return;
  Client& client = waiter.client;
  const Database& db = engine_.keyspace().db(client.db);
  if (!waiter.tickets.empty() && db.IsDormant(waiter.tickets.front().key())) return;
  if (checks_who_has_left_ && waiter.command.Has(kWrite) && engine_.clients().HasLeft(client)) {
    return engine_.clients().Finish(client);
  }
  client.state = Client::State::kReady;
  engine_.Execute(client, &waiter.command, waiter.words.View());
  if (client.state != Client::State::kBlocked) EndWait(client);
}

}  // namespace keybell
