#pragma once

#include <string_view>

#include "engine/settings.h"

namespace keybell {

class Engine;
struct Client;

// CONFIG, less REWRITE, which belongs to whoever has the file; and the two tables below.
void AddConfig(Engine& engine);

// For a setting that opens something to no client, to all, or to those on this host.
SettingValue OpennessValue();
bool IsOpenTo(const Settings& settings, std::string_view name, const Client& client);

// Directives of Redis and Valkey that can be neglected without harm.
void AddInertSettings(Settings& settings);
// Those that cannot, and whose features Keybell lacks.
void AddUnbuiltSettings(Settings& settings);

}  // namespace keybell
