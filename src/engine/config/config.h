#pragma once

#include "engine/settings.h"

namespace keybell {

class Engine;

// CONFIG, less REWRITE, which belongs to whoever has the file; and the two tables below.
void AddConfig(Engine& engine);

// Directives of Redis and Valkey that can be neglected without harm.
void AddInertSettings(Settings& settings);
// Those that cannot, and whose features Keybell lacks.
void AddUnbuiltSettings(Settings& settings);

}  // namespace keybell
