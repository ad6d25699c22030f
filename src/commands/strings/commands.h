#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddGetAndSetCommands(CommandTable& table);

inline void AddStringCommands(CommandTable& table) { AddGetAndSetCommands(table); }

}  // namespace keybell
