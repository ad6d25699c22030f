#include "app/node.h"

#include "commands/bloom/commands.h"
#include "commands/data_commands.h"
#include "commands/hyperloglog/commands.h"
#include "engine/acl/acl_commands.h"
#include "engine/admin/admin.h"
#include "engine/admin/client_controls.h"
#include "engine/config/config.h"
#include "engine/connection_commands.h"
#include "engine/memory/client_memory.h"
#include "engine/memory/memory_upkeep.h"
#include "events/notifications.h"
#include "events/pubsub.h"
#include "events/tracking_commands.h"
#include "feeds/feeds.h"
#include "script/scripting.h"

namespace keybell {

// Each registers its own commands, settings, INFO fields and hooks.
struct Node::Features {
  Engine& engine;
  HyperLogLogCommands hyperloglogs{engine.commands(), engine.settings()};
  BloomCommands blooms{engine.commands(), engine.settings()};
  MemoryUpkeep memory_upkeep{engine};
  PubSub pubsub{engine};
  Notifications notifications{engine, pubsub};
  Feeds feeds{engine, notifications};
  Scripting scripting{engine};
};

Node::Node(const Clock& clock, uint64_t random_seed) : engine_(clock, random_seed) {
  AddConfig(engine_);
  AddConnectionCommands(engine_.commands());
  AddAclCommands(engine_.commands());
  // Before the features' INFO fields: redis-cli takes the first that starts with "used_memory".
  AddAdministration(engine_);
  features_ = std::make_unique<Features>(engine_);
  AddClientControls(engine_);
  AddTracking(engine_);
  AddAging(engine_);
  AddClientMemoryLimit(engine_);
  AddDataCommands(engine_.commands());
}

Node::~Node() = default;

Feeds& Node::feeds() { return features_->feeds; }

PubSub& Node::pubsub() { return features_->pubsub; }

}  // namespace keybell
