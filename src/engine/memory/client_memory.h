#pragma once

namespace keybell {

class Engine;

// Bounds the buffers of all clients together, by closing those that hold the most.
void AddClientMemoryLimit(Engine& engine);

}  // namespace keybell
