#include "commands/data_commands.h"

#include "commands/bitmaps/commands.h"
#include "commands/geo/commands.h"
#include "commands/hashes/commands.h"
#include "commands/keys/commands.h"
#include "commands/lists/commands.h"
#include "commands/sets/commands.h"
#include "commands/sort/sort.h"
#include "commands/sorted_sets/commands.h"
#include "commands/streams/commands.h"
#include "commands/strings/commands.h"

namespace keybell {

void AddDataCommands(CommandTable& table) {
  AddHashCommands(table);
  AddKeyCommands(table);
  AddSetCommands(table);
  AddStreamCommands(table);
  AddListCommands(table);
  AddSortCommands(table);
  AddStringCommands(table);
  AddSortedSetCommands(table);
  AddGeoCommands(table);
  AddBitmapCommands(table);
}

}  // namespace keybell
