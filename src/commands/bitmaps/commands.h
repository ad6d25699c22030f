#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddBitCommands(CommandTable& table);
void AddBitFieldCommands(CommandTable& table);

inline void AddBitmapCommands(CommandTable& table) {
  AddBitCommands(table);
  AddBitFieldCommands(table);
}

}  // namespace keybell
