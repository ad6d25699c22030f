#pragma once

#include "engine/command_table.h"

namespace keybell {

// ACL, less LOAD and SAVE, which belong to whoever has the file.
void AddAclCommands(CommandTable& table);

}  // namespace keybell
