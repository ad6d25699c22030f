#include "cluster/feeds/keeper.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "engine/engine.h"

namespace keybell::cluster {
namespace {

// For what ends without a change of the View: a hold or a pause, and a problem or a sealed
// partition's backlog.
constexpr int64_t kSoonMicros = 20 * kMicrosPerMilli;
constexpr int64_t kLaterMicros = kMicrosPerSecond;

}  // namespace

FeedKeeper::FeedKeeper(Commons& commons, const FeedDirectory& directory, Partitions& partitions)
    : commons_(commons),
      directory_(directory),
      partitions_(partitions),
      proposer_(commons.etcd, commons.engine.clock()) {}

// Somebody counts on the data to stand still.
bool FeedKeeper::IsPaused() const {
  using enum Keyspace::Pause;
  const Keyspace& keyspace = commons_.engine.keyspace();
  return keyspace.IsPausedFor(kClients) || keyspace.IsPausedFor(kFailover) ||
         keyspace.IsPausedFor(kStop);
}

void FeedKeeper::Reconcile() {
  const View& view = commons_.view;
  due_at_ = kNever;
  if (!view.in_office() || !directory_.known()) return;
  const int64_t now = commons_.engine.clock().SteadyMicros();
  if (term_ != view.term()) {
    pending_.reset();
  } else if (home_ == view.holding().home && IsPaused()) {
    outcome_.settled = false;
    outcome_.unlisted.reset();
    due_at_ = now + kSoonMicros;
    return;
  }
  Partitions::Outcome outcome = partitions_.Reconcile();
  LogProblems(outcome.report);
  outcome_ = std::move(outcome);
  term_ = view.term();
  home_ = view.holding().home;
  is_news_ = true;
  const FeedReport& report = outcome_.report;
  if (!report.problems.empty() || !report.sealed.empty()) due_at_ = now + kLaterMicros;
  if (!outcome_.settled) due_at_ = now + kSoonMicros;
}

void FeedKeeper::LogProblems(const FeedReport& report) const {
  if (report.problems.empty() || commons_.view.holding().home.empty()) return;
  for (const auto& [name, stored] : directory_.feeds()) {
    const auto problem = report.problems.find(stored.value ? stored.value->id : name);
    if (problem == report.problems.end() || outcome_.report.problems.contains(problem->first)) {
      continue;
    }
    Log(LogLevel::kWarning, "This shard makes no records for feed {}: {}", Quote(name),
        problem->second);
  }
}

Wake FeedKeeper::Run(int64_t now) {
  if (now >= due_at_) Reconcile();
  if (!commons_.view.in_office() || term_ != commons_.view.term()) return {};
  if (proposer_.ready()) {
    outcome_.unlisted ? List(*std::exchange(outcome_.unlisted, std::nullopt)) : Report();
  }
  return Earlier(proposer_.wake(), {.steady = due_at_});
}

void FeedKeeper::List(FeedRecord record) {
  // It was within the limits when it was defined or loaded, but for the groups added since.
  if (!record.Fit(kNever).ok()) return;
  const std::string key = KeyIn(kFeedKeys, record.name);
  Log(LogLevel::kWarning, "etcd lacks feed {} as this shard has it, and is told of it",
      Quote(record.name));
  Etcd::Transaction transaction;
  commons_.view.RequireTerm(transaction);
  transaction.Require(key, directory_.RevisionOf(record.name));
  transaction.Require(KeyIn(kDroppedFeedKeys, record.id), 0);
  transaction.Put(key, record.Format());
  proposer_.Propose(std::move(transaction));
}

void FeedKeeper::Report() {
  const std::string& shard = commons_.view.self().shard;
  if (!pending_ && !is_news_) return;
  const FeedReport& stored = directory_.ReportOf(shard);
  // One that is under way is finished first, or steady changes could hold all of them up.
  if (pending_ && pending_->report == stored) pending_.reset();
  if (!pending_) {
    is_news_ = false;
    if (!outcome_.settled || outcome_.report == stored) return;
    pending_ = {outcome_.report, commons_.safekeeping.Begin()};
  }
  if (!commons_.safekeeping.IsSafe(pending_->mark)) return;
  const std::string key = KeyIn(kFeedReportKeys, shard);
  Etcd::Transaction transaction;
  commons_.view.RequireTerm(transaction);
  transaction.Require(key, RevisionOf(*commons_.etcd.records(), key));
  transaction.Put(key, pending_->report.Format());
  proposer_.Propose(std::move(transaction));
}

}  // namespace keybell::cluster
