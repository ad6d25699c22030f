#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddDatabaseCommands(CommandTable& table);
void AddPresenceCommands(CommandTable& table);

inline void AddKeyCommands(CommandTable& table) {
  AddDatabaseCommands(table);
  AddPresenceCommands(table);
}

}  // namespace keybell
