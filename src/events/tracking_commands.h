#pragma once

namespace keybell {

class Engine;

// Client-side caching: CLIENT TRACKING, CACHING, GETREDIR and TRACKINGINFO.
void AddTracking(Engine& engine);

}  // namespace keybell
