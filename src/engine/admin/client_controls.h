#pragma once

namespace keybell {

class Engine;

// CLIENT PAUSE, UNPAUSE, REPLY, NO-EVICT and NO-TOUCH.
void AddClientControls(Engine& engine);

}  // namespace keybell
