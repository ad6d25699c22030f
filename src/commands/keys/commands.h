#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddDatabaseCommands(CommandTable& table);
void AddDumpCommands(CommandTable& table);
void AddKeyDeadlineCommands(CommandTable& table);
void AddKeyListingCommands(CommandTable& table);
void AddObjectCommands(CommandTable& table);
void AddPresenceCommands(CommandTable& table);
void AddRenamingCommands(CommandTable& table);

inline void AddKeyCommands(CommandTable& table) {
  AddDatabaseCommands(table);
  AddDumpCommands(table);
  AddKeyDeadlineCommands(table);
  AddKeyListingCommands(table);
  AddObjectCommands(table);
  AddPresenceCommands(table);
  AddRenamingCommands(table);
}

}  // namespace keybell
