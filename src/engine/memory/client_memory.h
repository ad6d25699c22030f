#pragma once

#include <cstddef>

namespace keybell {

class Engine;
struct Client;

// The bytes of its input, its output and its open transaction.
size_t BuffersOf(const Client& client);

// Bounds the buffers of all clients together, by closing those that hold the most.
void AddClientMemoryLimit(Engine& engine);

}  // namespace keybell
