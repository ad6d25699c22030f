#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "cluster/etcd/etcd.h"

namespace keybell::cluster {

// The records and leases of an etcd, on a fake clock.
class SimulatedEtcd {
 public:
  explicit SimulatedEtcd(const Clock& clock) : clock_(clock) {}

  const Etcd::Records& records() const { return records_; }
  int64_t revision() const { return revision_; }

  Result<bool> Commit(const Etcd::Transaction& transaction) {
    for (const auto& [key, revision] : transaction.conditions) {
      if (RevisionOf(records_, key) != revision) return false;
    }
    for (const auto& write : transaction.writes) {
      if (write.lease != 0 && !leases_.contains(write.lease)) return Error("lease not found");
    }
    revision_ += transaction.writes.empty() ? 0 : 1;
    for (const auto& write : transaction.writes) {
      records_.erase(write.key);
      if (write.value) records_[write.key] = {*write.value, revision_, write.lease};
    }
    return true;
  }

  Etcd::Lease Grant(int64_t seconds) {
    leases_[++last_lease_].seconds = seconds;
    return Renew(last_lease_);
  }
  Etcd::Lease Renew(int64_t id) {
    const auto lease = leases_.find(id);
    if (lease == leases_.end()) return {id, 0};
    lease->second.ends_at = clock_.SteadyMicros() + lease->second.seconds * kMicrosPerSecond;
    return {id, lease->second.seconds};
  }
  Etcd::Lease Revoke(int64_t id) {
    leases_.erase(id);
    std::erase_if(records_, [id](const auto& keyed) { return keyed.second.lease == id; });
    ++revision_;
    return {id, 0};
  }
  void EndOverdueLeases() {
    for (const auto& [id, lease] : std::map(leases_)) {
      if (lease.ends_at <= clock_.SteadyMicros()) Revoke(id);
    }
  }
  void Restore(Etcd::Records backup) {
    records_ = std::move(backup);
    std::erase_if(records_, [](const auto& keyed) { return keyed.second.lease != 0; });
    leases_.clear();
    ++revision_;
  }

 private:
  struct Term {
    int64_t seconds;
    int64_t ends_at;
  };

  const Clock& clock_;
  Etcd::Records records_;
  std::map<int64_t, Term> leases_;
  int64_t revision_ = 1;
  int64_t last_lease_ = 0;
};

// One node's connection to it. Requests take effect, and are answered, at Deliver.
class SimulatedEtcdClient final : public Etcd {
 public:
  explicit SimulatedEtcdClient(SimulatedEtcd& etcd) : etcd_(etcd) {}

  // Requests fail meanwhile. The last transaction among them lands when the way is open again.
  bool cut_off = false;
  // Only its own transactions bring news.
  bool watch_lags = false;

  void Deliver() {
    if (!cut_off && late_) static_cast<void>(etcd_.Commit(*std::exchange(late_, std::nullopt)));
    for (const auto& request : std::exchange(requests_, {})) request();
    if (!cut_off && !watch_lags) CatchUp();
  }

  const Records* records() const override { return seen_ == 0 ? nullptr : &records_; }
  void OnChange(std::function<void()> changed) override { changed_ = std::move(changed); }
  void Commit(Transaction transaction, Done<bool> done) override {
    requests_.emplace_back([this, transaction, done] {
      if (cut_off) {
        late_ = transaction;
        return done(Error("timed out"));
      }
      Result<bool> outcome = etcd_.Commit(transaction);
      if (outcome.ok() && (!*outcome || !transaction.writes.empty())) CatchUp();
      done(std::move(outcome));
    });
  }
  void Grant(int64_t seconds, Done<Lease> done) override {
    Ask([this, seconds] { return etcd_.Grant(seconds); }, done);
  }
  void Renew(int64_t lease, Done<Lease> done) override {
    Ask([this, lease] { return etcd_.Renew(lease); }, done);
  }
  void Revoke(int64_t lease, Done<Lease> done) override {
    Ask([this, lease] { return etcd_.Revoke(lease); }, done);
  }
  std::string local_address() const override { return "127.0.0.1"; }

 private:
  void Ask(const std::function<Lease()>& request, const Done<Lease>& done) {
    requests_.emplace_back([this, request, done] {
      if (cut_off) return done(Error("timed out"));
      done(request());
    });
  }
  void CatchUp() {
    if (std::exchange(seen_, etcd_.revision()) == etcd_.revision()) return;
    records_ = etcd_.records();
    changed_();
  }

  SimulatedEtcd& etcd_;
  Records records_;
  int64_t seen_ = 0;
  std::function<void()> changed_;
  std::vector<std::function<void()>> requests_;
  std::optional<Transaction> late_;
};

}  // namespace keybell::cluster
