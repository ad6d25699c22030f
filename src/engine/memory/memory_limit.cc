#include "engine/memory/memory_limit.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "engine/statistics/statistics.h"
#include "engine/transactions.h"

namespace keybell {
namespace {

using Order = EvictionPolicy::Order;

constexpr std::string_view kPolicyNames[] = {
    "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "volatile-lrm",
    "allkeys-lru",  "allkeys-lfu",  "allkeys-random",  "allkeys-lrm",  "noeviction"};
constexpr EvictionPolicy kPolicies[] = {{Order::kLastUse, true},    {Order::kFrequency, true},
                                        {Order::kRandom, true},     {Order::kDeadline, true},
                                        {Order::kLastChange, true}, {Order::kLastUse},
                                        {Order::kFrequency},        {Order::kRandom},
                                        {Order::kLastChange},       {Order::kNone}};
static_assert(std::size(kPolicies) == std::size(kPolicyNames));

// About what storing a command's arguments takes.
size_t SizeOf(Args args) {
  constexpr size_t kLongWord = 1024;
  size_t size = sizeof(Entry);
  for (const std::string_view word : args.subspan(1)) {
    size += word.size() < kLongWord ? word.size() : SizeClassOf(word.size());
  }
  return size;
}

size_t SizeOfQueuedWrites(const Client& client) {
  size_t size = 0;
  Transactions::AnyQueued(client, [&size](int /*db*/, const Command& command, Args args) {
    if (command.Has(kDenyOom)) size += SizeOf(args);
    return false;
  });
  return size;
}

// A table that starts to shrink takes its new buckets first. Making up for those at once would
// keep a write waiting for many keys, so the levels that eviction works towards rise by as much.
size_t SuddenGrowth(size_t before, size_t after) {
  return after > before + kMiB ? after - before : 0;
}

}  // namespace

MemoryLimit::MemoryLimit(Engine& engine)
    : Gate(Stage::kMemory),
      engine_(engine),
      keyspace_(engine.keyspace()),
      evictor_(keyspace_, engine.random()),
      policy_(std::size(kPolicies) - 1),
      baseline_(DataMemory()) {
  keyspace_.access().SetCounting(log_factor_, decay_minutes_);
  AddSettings();
  engine.AddJob([this](const TimeSlice& slice) { return EvictExcess(slice); });
}

void MemoryLimit::AddSettings() {
  const auto apply_policy = [this] { return ApplyPolicy(); };
  const auto apply_counting = [this] {
    keyspace_.access().SetCounting(log_factor_, decay_minutes_);
    return Ok();
  };
  Settings& settings = engine_.settings();
  settings.Add({"maxmemory", BytesValue(limit_, 0, SIZE_MAX),
                "The most memory that the data may take; 0 is no limit.", 0,
                [this] { return ApplyLimit(); }});
  settings.Add({"maxmemory-policy", ChoiceValue(policy_, kPolicyNames),
                "Which keys go at that limit: noeviction, volatile-ttl, or allkeys- or volatile- "
                "and then lru, lrm, lfu or random.",
                0, apply_policy});
  settings.Add({"maxmemory-samples", IntegerValue(samples_, 1, 64),
                "The fewest keys that are looked at for each eviction.", 0, apply_policy});
  settings.Add({"lfu-log-factor", IntegerValue(log_factor_, 0, INT32_MAX),
                "The higher, the more uses it takes to raise a key's frequency.", 0,
                apply_counting});
  settings.Add({"lfu-decay-time", IntegerValue(decay_minutes_, 0, INT32_MAX),
                "The minutes in which a key's frequency falls by one; 0 is never.", 0,
                apply_counting});
}

std::string_view MemoryLimit::policy_name() const { return kPolicyNames[policy_]; }

bool MemoryLimit::evicts() const { return kPolicies[policy_].order != Order::kNone; }

Status MemoryLimit::ApplyPolicy() {
  evictor_.SetPolicy(kPolicies[policy_], samples_);
  return Ok();
}

Status MemoryLimit::ApplyLimit() {
  if (keyspace_.size() == 0 && !Paused()) baseline_ = DataMemory();
  lowest_ = SIZE_MAX;
  before_transaction_ = DataMemory();  // a transaction may be what sets the limit
  keyspace_.set_spare_memory(SIZE_MAX);
  engine_.SwitchGate(*this, limit_ != 0);
  return Ok();
}

// A flush that is still being freed makes room, though nobody knows how much. While expiry pauses,
// writes are for other gates to refuse.
bool MemoryLimit::Paused() const {
  return keyspace_.overdue() != Overdue::kExpire || keyspace_.disposer().holds_unsized();
}

size_t MemoryLimit::capacity() const { return limit_ - std::min(limit_, baseline_); }

bool MemoryLimit::Applies() const {
  return limit_ != 0 && ruling_ != Ruling::kExempt && keyspace_.overdue() == Overdue::kExpire;
}

// Nothing is evicted during a transaction or a script, so what it adds must fit all at once.
size_t MemoryLimit::GrowthOfTransaction(const Client& client) const {
  if (!client.in_transaction && client.caller == nullptr) return 0;
  return std::max(DataMemory(), before_transaction_) - before_transaction_;
}

size_t MemoryLimit::RoomBeside(size_t kept) {
  if (!Applies()) return SIZE_MAX;
  if (Paused() || evictor_.CanEvict()) return capacity() - std::min(capacity(), kept);
  return limit_ - std::min(limit_, DataMemory());
}

// What is held may be part of the growth, so the two are not added.
size_t MemoryLimit::RoomFor(const Client& client, size_t held) {
  return RoomBeside(std::max(held, GrowthOfTransaction(client)));
}

bool MemoryLimit::CouldHold(const Client& client, size_t size) const {
  return !Applies() || std::max(size, GrowthOfTransaction(client)) <= capacity();
}

bool MemoryLimit::CouldMakeRoom(size_t size) {
  if (!Applies() || Paused()) return true;
  const size_t spare = limit_ - std::min(limit_, DataMemory());
  return size <= spare || CouldFree(size, size - spare);
}

// A small write costs few keys if it fails after all, and is not worth the search.
bool MemoryLimit::CouldFree(size_t size, size_t excess) {
  constexpr size_t kLargeWrite = 64 * kKiB;
  return size < kLargeWrite || !kPolicies[policy_].needs_deadline || evictor_.MayCover(excess);
}

Status MemoryLimit::Admit(const Client& client, const Command& command, Args args) {
  Status verdict = Judge(client, command, args);
  if (verdict.ok() || !appeal_) return verdict;
  return appeal_(client, command, std::move(verdict));
}

Status MemoryLimit::Judge(const Client& client, const Command& command, Args args) {
  if (client.caller != nullptr) {
    const bool exempt = client.script_has_written || client.script_ignores_oom;
    return command.Has(kDenyOom) && !exempt ? CheckRoom(SizeOf(args)) : Ok();
  }
  if (!client.in_transaction) {
    if (command.Has(kDenyOom)) return MakeRoom(SizeOf(args));
    if (command.group == Group::kScripting && command.Has(kMayReplicate)) {
      // A script may only read, so it is its first write that fails for want of room.
      static_cast<void>(MakeRoom(SizeOf(args.subspan(1))));
      before_transaction_ = DataMemory();
    }
    return Ok();
  }
  if (command.Has(kDenyOom)) return CheckRoom(SizeOf(args));
  if (command.name != "exec") return Ok();
  // A transaction makes room for all its writes at once, before the first of them runs.
  const size_t size = SizeOfQueuedWrites(client);
  Status made = size > 0 ? MakeRoom(size) : Ok();
  before_transaction_ = DataMemory();
  return made;
}

Status MemoryLimit::CheckRoom(size_t size) {
  const bool fits = DataMemory() + size <= limit_ || size <= RoomBeside(0);
  return fits ? Ok() : Error(kOutOfMemory);
}

Status MemoryLimit::MakeRoom(size_t size) {
  // What earlier writes took beyond their arguments is left to the job too, up to this share.
  constexpr size_t kTolerance = 16;

  const bool paused = Paused();  // before the measure, which a finished flush lowers first
  const size_t data = DataMemory();
  if (!paused) lowest_ = std::min(lowest_, data);
  keyspace_.set_spare_memory(limit_ - std::min(limit_, data));
  if (data + size <= limit_) return Ok();
  if (size > capacity()) return Error(kOutOfMemory);
  if (paused) return Ok();

  size_t goal = std::clamp(data, limit_, std::max(limit_, lowest_) + limit_ / kTolerance);
  if (!CouldFree(size, data + size - goal)) return Error(kOutOfMemory);
  const LatencyMonitor::Timer timer(engine_.statistics().latency, "eviction-cycle");
  for (size_t left = data; left + size > goal;) {
    if (!evictor_.FreeSomething()) {
      lowest_ = SIZE_MAX;
      return Error(kOutOfMemory);
    }
    const size_t before = std::exchange(left, DataMemory());
    goal += SuddenGrowth(before, left);
    lowest_ += SuddenGrowth(before, left);
  }
  return Ok();
}

Wake MemoryLimit::EvictExcess(const TimeSlice& slice) {
  constexpr int kKeysPerClockReading = 16;
  constexpr int64_t kFlushPollMicros = 10 * kMicrosPerMilli;

  if (limit_ == 0) return {};
  if (Paused()) {
    lowest_ = SIZE_MAX;
    return keyspace_.disposer().pending() > 0 ? Wake{.steady = slice.start() + kFlushPollMicros}
                                              : Wake{.steady = slice.start() + kMicrosPerSecond};
  }
  const LatencyMonitor::Timer timer(engine_.statistics().latency, "eviction-cycle");
  for (int step = 0;; ++step) {
    const size_t data = DataMemory();
    lowest_ = std::min(lowest_, data);
    if (data <= limit_) return {};
    if (!keyspace_.MayGoOn()) return Wake::Now();
    if (step % kKeysPerClockReading == 0) {
      if (step > 0 && slice.IsOver()) return Wake::Now();
      keyspace_.ReadClock();
    }
    if (!evictor_.FreeSomething()) {
      lowest_ = SIZE_MAX;
      return {};
    }
    lowest_ += SuddenGrowth(data, DataMemory());
  }
}

}  // namespace keybell
