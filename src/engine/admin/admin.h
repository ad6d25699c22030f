#pragma once

#include <string_view>

#include "engine/engine.h"
#include "engine/memory/memory.h"

namespace keybell {

void AddClientCommands(CommandTable& table);
void AddCommandCommands(CommandTable& table);
void AddServerCommands(CommandTable& table);
void AddSlowLogCommands(CommandTable& table);
void AddLatencyCommands(CommandTable& table);
void AddMonitor(Engine& engine);
void AddDebugCommand(Engine& engine);
void AddModuleCommands(Engine& engine);
Replied ReplyModules(Reply reply);
void AddCallInfo(Engine& engine);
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
  AddCallInfo(engine);
  AddSlowLogCommands(engine.commands());
  AddLatencyCommands(engine.commands());
  AddMonitor(engine);
  AddDebugCommand(engine);
  AddModuleCommands(engine);
}

// The name under which Redis has Bloom filters.
inline constexpr std::string_view kBloomModule = "bf";

}  // namespace keybell
