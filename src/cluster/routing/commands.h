#pragma once

#include "cluster/commons.h"
#include "engine/call.h"

namespace keybell::cluster {

// CLUSTER itself, with the subcommands that are refused, and READONLY, READWRITE and ASKING.
void AddBasicCommands(Engine& engine, View& view);
// The subcommands about the keys of slots.
void AddSlotCommands(Engine& engine, View& view);

// For the handlers of those.
inline const View& ViewOf(const Call& call) {
  return *static_cast<const View*>(call.command.owner);
}

}  // namespace keybell::cluster
