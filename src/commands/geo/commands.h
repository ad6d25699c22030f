#pragma once

#include "engine/command_table.h"

namespace keybell {

void AddGeoPlaceCommands(CommandTable& table);
void AddGeoSearchCommands(CommandTable& table);

inline void AddGeoCommands(CommandTable& table) {
  AddGeoPlaceCommands(table);
  AddGeoSearchCommands(table);
}

}  // namespace keybell
