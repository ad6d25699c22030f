#pragma once

#include <cstddef>
#include <string_view>

namespace keybell {

class Engine;
class InfoWriter;

// A field of INFO, and its twin for people.
void WriteBytes(InfoWriter& out, std::string_view name, size_t bytes);

// MEMORY, and most of INFO's section of that name.
void AddMemoryReports(Engine& engine);
// The job that keeps the keys' times of use readable; see AccessTracker.
void AddAging(Engine& engine);

}  // namespace keybell
