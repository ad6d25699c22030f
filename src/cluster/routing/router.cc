#include "cluster/routing/router.h"

#include <string>
#include <utility>
#include <vector>

#include "base/check.h"
#include "cluster/routing/addresses.h"
#include "cluster/routing/commands.h"
#include "cluster/routing/reports.h"
#include "cluster/routing/routes.h"
#include "engine/blocking.h"
#include "engine/engine.h"
#include "events/pubsub.h"

namespace keybell::cluster {
namespace {

// The subscribers hear of it, and so know to subscribe at the new owner.
void EndSubscriptions(PubSub& pubsub, Clients& clients, const SlotSet& slots) {
  std::vector<std::pair<Client*, std::string>> ending;
  for (const auto& [name, topic] : pubsub.topics(TopicKind::kShardChannel).all()) {
    if (!slots[SlotOf(name)]) continue;
    for (Client* client : topic.subscribers) ending.emplace_back(client, name);
  }
  for (const auto& [client, name] : ending) {
    pubsub.Unsubscribe(*client, TopicKind::kShardChannel, name);
    if (client->state == Client::State::kDropped) continue;  // its connection may be gone
    Reply push = clients.PushTo(*client);
    push.Push(3);
    push.Bulk("sunsubscribe");
    push.Bulk(name);
    push.Integer(static_cast<int64_t>(client->subscriptions.shard_channels));
  }
}

}  // namespace

struct Router::Parts {
  Engine& engine;
  Replication& replication;
  PubSub& pubsub;
  View& view;
  Addresses addresses{engine.settings()};
  Routes routes{engine, replication, view, addresses};
  Reports reports{engine, replication, view, addresses, routes};
  SlotSet held{};
};

Router::Router(Engine& engine, Replication& replication, PubSub& pubsub, View& view) {
  AddBasicCommands(engine, view);
  AddSlotCommands(engine, view);
  parts_ = std::make_unique<Parts>(engine, replication, pubsub, view);
}

Router::~Router() = default;

void Router::Start() {
  Engine& engine = parts_->engine;
  const Settings::Assignment one_database{engine.settings().Find("databases"), "1"};
  KB_CHECK(Settings::Change({&one_database, 1}).cause.ok());
  engine.keyspace().DivideBySlot();
  engine.keyspace().SetDormant(SlotSet().set());
  engine.SwitchGate(parts_->routes, true);
  parts_->view.OnChange([this] { Update(); });
  Update();
}

void Router::Hold(const SlotSet& slots) {
  if (std::exchange(parts_->held, slots) != slots) Update();
}

const SlotSet& Router::held() const { return parts_->held; }

Status Router::Admit(const Client& client, const Command& command, Args args) {
  return parts_->routes.Admit(client, command, args);
}

void Router::Update() {
  Engine& engine = parts_->engine;
  Routes& routes = parts_->routes;
  const SlotSet owned_before = routes.own();
  if (!routes.Update(parts_->held)) return;

  engine.keyspace().SetDormant(~routes.own() | parts_->held);
  if (const SlotSet left = owned_before & ~routes.own(); left.any()) {
    engine.keyspace().observers().AfterSlotsLeft(left);
    EndSubscriptions(parts_->pubsub, engine.clients(), left);
  }
  engine.blocking().Readmit([&routes](const Client& client, const Command& command, Args args) {
    return routes.Admit(client, command, args);
  });
  engine.SwitchDeferrer(routes, parts_->held.any());
  engine.ResumeDeferred();
}

}  // namespace keybell::cluster
