#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddFieldCommands(CommandTable& table);
void AddFieldDeadlineCommands(CommandTable& table);
void AddFieldListingCommands(CommandTable& table);
void AddTimedFieldCommands(CommandTable& table);

inline void AddHashCommands(CommandTable& table) {
  AddFieldCommands(table);
  AddFieldDeadlineCommands(table);
  AddFieldListingCommands(table);
  AddTimedFieldCommands(table);
}

}  // namespace keybell
