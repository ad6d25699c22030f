#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddCounterCommands(CommandTable& table);
void AddGetAndSetCommands(CommandTable& table);
void AddIncrexCommands(CommandTable& table);
void AddLcsCommands(CommandTable& table);
void AddManyStringsCommands(CommandTable& table);
void AddSubstringCommands(CommandTable& table);

inline void AddStringCommands(CommandTable& table) {
  AddCounterCommands(table);
  AddGetAndSetCommands(table);
  AddIncrexCommands(table);
  AddLcsCommands(table);
  AddManyStringsCommands(table);
  AddSubstringCommands(table);
}

}  // namespace keybell
