#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddSortCommands(CommandTable& table);

}  // namespace keybell
