#pragma once

#include "engine/command_table.h"

namespace keybell {

// The commands of keys and of every type.
void AddDataCommands(CommandTable& table);

}  // namespace keybell
