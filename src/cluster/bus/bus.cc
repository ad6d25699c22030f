#include "cluster/bus/bus.h"

#include "cluster/bus/audience.h"
#include "cluster/bus/courier.h"
#include "cluster/bus/mirrors.h"
#include "engine/engine.h"
#include "events/pubsub.h"
#include "events/relay.h"
#include "net/server.h"

namespace keybell::cluster {
namespace {

// A node invalidates only what its own clients have read.
constexpr std::string_view kInvalidationChannel = "__redis__:invalidate";

}  // namespace

class Bus::Parts final : private Relay {
 public:
  explicit Parts(const Commons& commons) : commons_(commons) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { commons_.pubsub.SetRelay(nullptr); }

  Status Start() {
    Engine& engine = commons_.engine;
    commons_.pubsub.SetRelay(this);
    commons_.view.OnChange([this] {
      mirrors_.NoteNewTopology();
      commons_.server.Wake();
    });
    engine.AddJob([this](const TimeSlice& slice) {
      const Wake wake = Earlier(audience_.Run(slice.start()), courier_.Run(slice.start()));
      return Earlier(wake, mirrors_.Run(slice));
    });
    engine.info().Add("Cluster", [this](InfoWriter& out) { WriteInfo(out); });
    engine.info().OnReset([this] { figures_ = {}; });
    Tls& tls = commons_.server.tls();
    tls.AddUser([&tls] { return tls.for_cluster(); });
    return tls.Prepare();
  }

 private:
  void Joined(Client& client, TopicKind kind, Topic& topic) override {
    if (topic.name != kInvalidationChannel) mirrors_.Add(client, kind, topic);
  }
  void Ending(const Topic& topic) override { mirrors_.Remove(topic); }
  void Release(Client& client) override { audience_.Release(client); }

  Result<bool> HandOver(Client& client, std::string_view channel,
                        std::string_view payload) override {
    if (leads() || client.role == Client::Role::kPrimary) return false;
    KB_TRY(courier_.Carry(client, channel, payload));
    return true;
  }
  void Pass(std::string_view channel, std::string_view payload) override {
    if (leads()) audience_.Send(channel, payload);
  }

  bool leads() const { return commons_.view.term() != 0; }

  void WriteInfo(InfoWriter& out) const {
    out.Field("cluster_messages_sent", figures_.sent);
    out.Field("cluster_messages_received", figures_.received);
    out.Field("cluster_messages_handed_over", figures_.handed_over);
    out.Field("cluster_listening_nodes", audience_.size());
    out.Field("cluster_message_links_up", mirrors_.CountLinks(true));
    out.Field("cluster_message_links_down", mirrors_.CountLinks(false));
    out.Field("cluster_message_links_lost", figures_.links_lost);
  }

  const Commons commons_;
  BusFigures figures_;
  Audience audience_{commons_, figures_};
  Mirrors mirrors_{commons_, figures_};
  Courier courier_{commons_, figures_};
};

Bus::Bus(const Commons& commons) : parts_(std::make_unique<Parts>(commons)) {}

Bus::~Bus() = default;

Status Bus::Start() { return parts_->Start(); }

}  // namespace keybell::cluster
