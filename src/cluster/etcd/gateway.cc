#include "cluster/etcd/gateway.h"

#include <utility>

#include "cluster/etcd/access.h"
#include "cluster/etcd/leases.h"
#include "cluster/etcd/store.h"
#include "engine/engine.h"
#include "net/server.h"

namespace keybell::cluster {
namespace {

using Verb = etcd::Leases::Verb;

class JsonGateway final : public Gateway {
 public:
  JsonGateway(Engine& engine, Server& server)
      : engine_(engine),
        server_(server),
        access_(engine),
        store_(server, access_),
        leases_(server, access_) {}

  Status Start(std::string prefix) override {
    KB_TRY(access_.Start(std::move(prefix)));
    engine_.AddJob([this](const TimeSlice& slice) { return Run(slice.start()); });
    engine_.info().Add("Cluster", [this](InfoWriter& out) {
      access_.WriteInfo(out);
      out.Field("cluster_etcd_revision", store_.mirror().revision());
      out.Field("cluster_etcd_loads", store_.loads());
    });
    return Ok();
  }
  void Advance() override { Run(access_.now()); }

  const Records* records() const override { return store_.mirror().records(); }
  void OnChange(std::function<void()> changed) override { store_.OnChange(std::move(changed)); }
  std::string local_address() const override { return access_.local_address; }

  void Commit(Transaction transaction, Done<bool> done) override {
    store_.Commit(transaction, std::move(done));
    RunSoon();
  }
  void Grant(int64_t seconds, Done<Lease> done) override {
    leases_.Add({Verb::kGrant, seconds, std::move(done)});
    RunSoon();
  }
  void Renew(int64_t lease, Done<Lease> done) override {
    leases_.Add({Verb::kRenew, lease, std::move(done)});
    RunSoon();
  }
  void Revoke(int64_t lease, Done<Lease> done) override {
    leases_.Add({Verb::kRevoke, lease, std::move(done)});
    RunSoon();
  }

 private:
  Wake Run(int64_t now) {
    leases_.Advance(now);
    store_.Advance(now);
    return Earlier(leases_.wake(), store_.wake());
  }

  // The job may have had its turn already.
  void RunSoon() { server_.Wake(); }

  Engine& engine_;
  Server& server_;
  etcd::Access access_;
  etcd::Store store_;
  etcd::Leases leases_;
};

}  // namespace

std::unique_ptr<Gateway> Gateway::Make(Engine& engine, Server& server) {
  return std::make_unique<JsonGateway>(engine, server);
}

}  // namespace keybell::cluster
