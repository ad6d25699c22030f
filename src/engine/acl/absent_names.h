#pragma once

#include <string_view>

namespace keybell {

// Names that Redis, its bundled modules or Valkey know and Keybell lacks. Files that were written
// for them may use these, to no effect. Both take lower case; a subcommand is "hotkeys|get".
bool IsAbsentCommand(std::string_view name);
bool IsAbsentCategory(std::string_view name);

}  // namespace keybell
