#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace keybell {

// What a script or a function declares of itself. Flag i has the name kScriptFlagNames[i].
enum ScriptFlag : uint8_t {
  kNoWrites = 1 << 0,
  kAllowOom = 1 << 1,
  kAllowStale = 1 << 2,
  kNoCluster = 1 << 3,
  kAllowCrossSlotKeys = 1 << 4,
  kUndeclared = 1 << 5,  // a script without a shebang: only its calls are admitted, one by one
};
inline constexpr std::string_view kScriptFlagNames[] = {"no-writes", "allow-oom", "allow-stale",
                                                        "no-cluster", "allow-cross-slot-keys"};

std::optional<ScriptFlag> FindScriptFlag(std::string_view name);

// A body starts with the shebang's line break, so that its lines keep their numbers.
struct ScriptSource {
  static Result<ScriptSource> Parse(std::string_view code);

  uint8_t flags;
  std::string_view body;
};

struct LibrarySource {
  static Result<LibrarySource> Parse(std::string_view code);

  std::string name;
  std::string_view body;
};

// Of a library or a function.
Status CheckName(std::string_view name);

}  // namespace keybell
