#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddSetAlgebraCommands(CommandTable& table);
void AddSetMemberCommands(CommandTable& table);
void AddSetSamplingCommands(CommandTable& table);

inline void AddSetCommands(CommandTable& table) {
  AddSetAlgebraCommands(table);
  AddSetMemberCommands(table);
  AddSetSamplingCommands(table);
}

}  // namespace keybell
