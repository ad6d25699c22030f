#include "commands/data_commands.h"

#include "commands/keys/commands.h"
#include "commands/strings/commands.h"

namespace keybell {

void AddDataCommands(CommandTable& table) {
  AddKeyCommands(table);
  AddStringCommands(table);
}

}  // namespace keybell
