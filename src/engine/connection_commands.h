#pragma once

#include "engine/command_table.h"

namespace keybell {

// Greeting, logging in and leaving.
void AddConnectionCommands(CommandTable& table);

}  // namespace keybell
