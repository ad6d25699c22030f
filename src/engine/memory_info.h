#pragma once

namespace keybell {

class Engine;

// The Memory section of INFO.
void AddMemoryInfo(Engine& engine);

}  // namespace keybell
