#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddListEditCommands(CommandTable& table);
void AddListMoveCommands(CommandTable& table);
void AddListPopCommands(CommandTable& table);
void AddListReadCommands(CommandTable& table);

inline void AddListCommands(CommandTable& table) {
  AddListEditCommands(table);
  AddListMoveCommands(table);
  AddListPopCommands(table);
  AddListReadCommands(table);
}

}  // namespace keybell
