#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddSortedSetAlgebraCommands(CommandTable& table);
void AddSortedSetMemberCommands(CommandTable& table);
void AddSortedSetPopCommands(CommandTable& table);
void AddSortedSetRangeCommands(CommandTable& table);
void AddSortedSetSamplingCommands(CommandTable& table);

inline void AddSortedSetCommands(CommandTable& table) {
  AddSortedSetAlgebraCommands(table);
  AddSortedSetMemberCommands(table);
  AddSortedSetPopCommands(table);
  AddSortedSetRangeCommands(table);
  AddSortedSetSamplingCommands(table);
}

}  // namespace keybell
