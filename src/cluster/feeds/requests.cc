#include "cluster/feeds/requests.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "engine/blocking.h"
#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "feeds/feeds.h"

namespace keybell::cluster {
namespace {

// The latest drops stay on record after all shards have followed them, for data that comes back.
constexpr size_t kDropsKept = 100;
constexpr size_t kMostDropsForgottenAtOnce = 16;

// A repeat only brings back a destroyed group.
constexpr int64_t kPatienceForRepeatsMillis = 1000;

// etcd keeps every version until it is compacted, and takes no election once it is full.
constexpr int64_t kMicrosPerByte = kMicrosPerSecond / (16 * kKiB);
constexpr int64_t kBurstMicros = 8 * kMiB * kMicrosPerByte;
constexpr size_t kBytesOfReports = kKiB;

}  // namespace

Status FeedRequests::Create(Call& call, FeedRequest request) {
  if (Status logged = commons_.feeds.stored().CheckLog("a feed"); !logged.ok()) {
    return Error("ERR {}", logged.message());
  }
  return Begin(call, Creation{std::move(request.definition),
                              {request.groups.begin(), request.groups.end()},
                              request.replace});
}

Status FeedRequests::Drop(Call& call) { return Begin(call, std::nullopt); }

Status FeedRequests::Begin(Call& call, std::optional<Creation> creation) {
  if (!call.may_block()) {
    return Error(
        "ERR in a cluster {} waits for all shards, so it cannot be in a transaction or script",
        ToUpper(call.command.name));
  }
  if (const FeedRecord* feed = directory_.FindByPartition(call.key());
      feed != nullptr && directory_.Find(call.key()) == nullptr) {
    return Error("ERR {} is the name of a partition. Name its feed, {}", Quote(call.key()),
                 Quote(feed->name));
  }
  // It may have been unblocked since the last turn.
  std::erase_if(requests_, [&](const auto& each) { return each.second.client == call.client.id; });
  requests_[++serial_] = {std::move(creation), call.client.id, std::string(call.key()),
                          SteadyTimeAfter(commons_.engine.clock(), kPatienceSeconds * 1000),
                          SteadyTimeAfter(commons_.engine.clock(), kPatienceForRepeatsMillis)};
  return call.Block({.time_out_reply = [](Reply reply) {
    reply.Error("UNBLOCKED before all shards had answered; the command may still take effect");
  }});
}

Wake FeedRequests::Run(int64_t now) {
  if (requests_.empty()) return {};
  Wake wake;
  for (auto at = requests_.begin(); at != requests_.end();) {
    Request& request = at->second;
    if (Answer(request, now)) {
      at = requests_.erase(at);
      continue;
    }
    wake.steady =
        std::min(wake.steady, now < request.excuses_at ? request.excuses_at : request.gives_up_at);
    ++at;
  }
  if (now >= sends_at_ && directory_.known()) Send();
  return sends_at_ > now ? Earlier(wake, {.steady = sends_at_}) : wake;
}

void FeedRequests::Send() {
  const auto first = std::ranges::find(requests_, Request::Stage::kUnsent,
                                       [](const auto& each) { return each.second.stage; });
  if (first == requests_.end()) return;
  Request& request = first->second;
  // Even without writes, it tells that this node's copy was current.
  Etcd::Transaction transaction;
  transaction.Require(KeyIn(kFeedKeys, request.name), directory_.RevisionOf(request.name));
  if (directory_.Find(request.name) == nullptr && directory_.feeds().contains(request.name)) {
    request.stage = Request::Stage::kStored;
    request.refusal = Error(
        "ERR this node cannot read what etcd has of feed {}, which a later "
        "version of Keybell may have defined",
        Quote(request.name));
  } else if (request.creation) {
    PlanCreations(request.name, transaction);
  } else {
    PlanDrop(request, transaction);
  }
  ForgetOldDrops(transaction);
  sends_at_ = kNever;
  size_t bytes = kBytesOfReports;
  for (const auto& write : transaction.writes) bytes += write.value.value_or("").size();
  paid_for_at_ = std::max(paid_for_at_, commons_.engine.clock().SteadyMicros()) +
                 static_cast<int64_t>(bytes) * kMicrosPerByte;
  commons_.etcd.Commit(std::move(transaction),
                       [this](const Result<bool>& outcome) { AfterCommit(outcome); });
}

// The many workers that start at once, and all create their feed, share one transaction.
void FeedRequests::PlanCreations(const std::string& name, Etcd::Transaction& transaction) {
  const FeedRecord* stored = directory_.Find(name);
  std::optional<FeedRecord> planned;
  for (auto& [serial, request] : requests_) {
    if (request.stage != Request::Stage::kUnsent || !request.creation || request.name != name) {
      continue;
    }
    request.stage = Request::Stage::kSent;
    Result<FeedRecord> next = Plan(request, planned ? &*planned : stored);
    if (!next.ok()) {
      request.refusal = std::move(next).status();
      continue;
    }
    // What repeats a change in this same transaction has no earlier revision to go by.
    if (planned && planned->repeats == 0) next->repeats = 0;
    planned = *std::move(next);
    request.refusal = Ok();
    request.id = planned->id;
    request.repeats = planned->repeats;
  }
  if (planned) transaction.Put(KeyIn(kFeedKeys, name), planned->Format());
}

Result<FeedRecord> FeedRequests::Plan(const Request& request, const FeedRecord* existing) const {
  const Creation& creation = *request.creation;
  Engine& engine = commons_.engine;
  FeedRecord record = existing != nullptr
                          ? *existing
                          : FeedRecord{request.name, FeedRecord::NewId(engine.random())};
  bool changes = existing == nullptr;
  if (existing == nullptr || creation.replace) {
    changes |= creation.definition.Words() != record.definition.Words();
    record.definition = creation.definition;
  } else {
    KB_TRY(creation.definition.CheckRepeats(request.name, existing->definition,
                                            engine.memory_limit().limit()));
  }
  record.version = std::max(record.version + 1, engine.keyspace().now());
  for (const std::string& group : creation.groups) {
    changes |= record.groups.insert_or_assign(group, record.version).second;
  }
  if (changes) {
    record.repeats = 0;
  } else if (record.repeats == 0) {
    record.repeats = directory_.RevisionOf(request.name);
  }

  if (const Status fits = record.Fit(record.version); !fits.ok()) {
    return Error("ERR {}", fits.message());
  }
  const FeedRecord* stored = directory_.Find(request.name);
  const size_t size = directory_.total_size() + record.Format().size() -
                      (stored != nullptr ? stored->Format().size() : 0);
  const bool is_too_many = stored == nullptr && directory_.feeds().size() >= FeedRecord::kMaxCount;
  if (is_too_many ||
      (changes && size > std::max(FeedRecord::kMaxTotalSize, directory_.total_size()))) {
    return Error("ERR {}", FeedRecord::DescribeLimits());
  }
  return record;
}

void FeedRequests::PlanDrop(Request& request, Etcd::Transaction& transaction) const {
  request.stage = Request::Stage::kSent;
  // An attempt that gave an error has landed, and the name may be a new feed's by now.
  if (directory_.dropped().contains(request.id)) return;
  const int64_t followed = directory_.FollowedByAll();
  const FeedRecord* feed = directory_.Find(request.name);
  if (feed == nullptr) {
    // An earlier drop may have run out of time.
    for (const auto& [id, drop] : directory_.dropped()) {
      if (drop.revision > followed && drop.value == request.name) request.id = id;
    }
    return;
  }
  request.id = feed->id;
  transaction.Delete(KeyIn(kFeedKeys, request.name));
  transaction.Put(KeyIn(kDroppedFeedKeys, feed->id), request.name);
}

void FeedRequests::ForgetOldDrops(Etcd::Transaction& transaction) const {
  if (directory_.dropped().size() <= kDropsKept) return;
  const int64_t followed = directory_.FollowedByAll();
  std::multimap<int64_t, std::string_view> by_age;
  for (const auto& [id, drop] : directory_.dropped()) by_age.emplace(drop.revision, id);
  size_t excess = std::min(by_age.size() - kDropsKept, kMostDropsForgottenAtOnce);
  for (auto at = by_age.begin(); excess > 0 && at->first <= followed; ++at, --excess) {
    transaction.Delete(KeyIn(kDroppedFeedKeys, at->second));
  }
}

void FeedRequests::AfterCommit(const Result<bool>& outcome) {
  constexpr int64_t kPauseMicros = 100 * kMicrosPerMilli;
  sends_at_ = outcome.ok() ? 0 : commons_.engine.clock().SteadyMicros() + kPauseMicros;
  sends_at_ = std::max(sends_at_, paid_for_at_ - kBurstMicros);
  etcd_error_ = outcome.message();
  directory_.Refresh();
  const bool held = outcome.ok() && *outcome;
  for (auto& [serial, request] : requests_) {
    if (request.stage != Request::Stage::kSent) continue;
    request.stage = held ? Request::Stage::kStored : Request::Stage::kUnsent;
    request.revision = directory_.revision();
  }
}

// Returns whether the request is over.
bool FeedRequests::Answer(Request& request, int64_t now) {
  Client* client = commons_.engine.clients().Find(request.client);
  if (client == nullptr || client->state != Client::State::kBlocked ||
      client->last_command->group != Group::kFeed) {
    return true;
  }
  Blocking& blocking = commons_.engine.blocking();
  const auto fail = [&](const Status& error) {
    blocking.Unblock(*client, error);
    return true;
  };
  std::string laggard;
  if (request.stage == Request::Stage::kStored && directory_.known()) {
    if (!request.refusal.ok()) return fail(request.refusal);
    Result<std::string> found = request.id.empty() ? std::string() : FindLaggard(request, now);
    if (!found.ok()) return fail(std::move(found).status());
    laggard = *std::move(found);
    if (laggard.empty()) {
      blocking.Answer(*client, [&request](Reply reply) {
        request.creation ? reply.Ok() : reply.Integer(request.id.empty() ? 0 : 1);
      });
      return true;
    }
  }
  return now >= request.gives_up_at && fail(TimeOut(request, laggard));
}

// The name of a shard that has yet to follow, if there is one; an error if a shard cannot.
Result<std::string> FeedRequests::FindLaggard(const Request& request, int64_t now) const {
  const Topology& topology = commons_.view.topology();
  const bool has_channels = request.creation && !request.creation->definition.channels.empty();
  std::string laggard;
  for (const auto& [name, shard] : topology.shards) {
    const Holding& holding = topology.HoldingOf(name);
    // One without slots matters if it is getting some, or must send publishers elsewhere.
    if (holding.slots.none() && (!shard.has_leader() || (holding.empty() && !has_channels))) {
      continue;
    }
    const FeedReport& report = directory_.ReportOf(name);
    auto problem = report.problems.find(request.id);
    if (problem == report.problems.end()) problem = report.problems.find(request.name);
    const bool has_problem =
        request.creation && problem != report.problems.end() && !holding.empty();
    if (report.revision >= request.revision && has_problem) {
      return Error(
          "ERR shard {} cannot record feed {}: {}. The other shards do, so mend that and repeat "
          "this command, or use FEED.DROP",
          name, Quote(request.name), problem->second);
    }
    // A shard that is down or held up need not keep applications from starting: it has the feed,
    // and a primary follows etcd before it runs anything.
    const bool is_excused = (!shard.has_leader() || now >= request.excuses_at) &&
                            request.repeats != 0 && !has_problem &&
                            report.revision >= request.repeats;
    if (report.revision < request.revision && !is_excused && laggard.empty()) laggard = name;
  }
  return laggard;
}

Status FeedRequests::TimeOut(const Request& request, std::string_view laggard) const {
  if (laggard.empty()) {
    return Error(
        "CLUSTERDOWN etcd has not confirmed this within {} s{}{}. It may still take effect",
        kPatienceSeconds, etcd_error_.empty() ? "" : ": ", etcd_error_);
  }
  const bool has_leader = commons_.view.topology().FindShard(laggard)->has_leader();
  return Error(
      "TRYAGAIN shard {} has not {} feed {} within {} s: {}. It will when it can, and repeating "
      "this command waits for that",
      laggard, request.creation ? "begun to record" : "dropped", Quote(request.name),
      kPatienceSeconds,
      has_leader ? "its primary or one of its replicas does not answer" : "it has no primary");
}

}  // namespace keybell::cluster
