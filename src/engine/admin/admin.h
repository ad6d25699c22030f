#pragma once

#include "engine/engine.h"
#include "engine/memory/memory.h"

namespace keybell {

void AddClientCommands(CommandTable& table);
void AddCommandCommands(CommandTable& table);
void AddServerCommands(CommandTable& table);
void AddServerInfo(Engine& engine);
void AddKeyspaceInfo(Engine& engine);

// The commands and INFO fields through which people look at the server and run it.
inline void AddAdministration(Engine& engine) {
  AddClientCommands(engine.commands());
  AddCommandCommands(engine.commands());
  AddServerCommands(engine.commands());
  AddServerInfo(engine);
  AddMemoryReports(engine);
  AddKeyspaceInfo(engine);
}

}  // namespace keybell
