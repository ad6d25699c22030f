#pragma once

#include "engine/command_table.h"

namespace keybell {

class Replication;

void AddReplicationCommands(CommandTable& table, Replication& replication);

}  // namespace keybell
