#pragma once

#include "cluster/commons.h"

namespace keybell::cluster {

// CLUSTER itself, with the subcommands that are refused, and READONLY, READWRITE and ASKING.
void AddBasicCommands(Engine& engine, View& view);
// The subcommands about the keys of slots.
void AddSlotCommands(Engine& engine, View& view);

}  // namespace keybell::cluster
