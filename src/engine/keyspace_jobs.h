#pragma once

namespace keybell {

class Engine;

// Expiry, and the resizing of tables that writes have left unfinished.
void AddKeyspaceJobs(Engine& engine);

}  // namespace keybell
