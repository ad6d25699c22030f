#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddStreamAppendCommands(CommandTable& table);
void AddStreamClaimCommands(CommandTable& table);
void AddStreamDeleteCommands(CommandTable& table);
void AddStreamGroupCommands(CommandTable& table);
void AddStreamGroupReadCommands(CommandTable& table);
void AddStreamInfoCommands(CommandTable& table);
void AddStreamPendingCommands(CommandTable& table);
void AddStreamReadCommands(CommandTable& table);

inline void AddStreamCommands(CommandTable& table) {
  AddStreamAppendCommands(table);
  AddStreamClaimCommands(table);
  AddStreamDeleteCommands(table);
  AddStreamGroupCommands(table);
  AddStreamGroupReadCommands(table);
  AddStreamInfoCommands(table);
  AddStreamPendingCommands(table);
  AddStreamReadCommands(table);
}

}  // namespace keybell
