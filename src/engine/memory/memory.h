#pragma once

namespace keybell {

class Engine;

// MEMORY, and most of INFO's section of that name.
void AddMemoryReports(Engine& engine);
// The job that keeps the keys' times of use readable; see AccessTracker.
void AddAging(Engine& engine);

}  // namespace keybell
