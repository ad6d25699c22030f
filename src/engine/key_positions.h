#pragma once

#include <cstddef>
#include <optional>

#include "engine/command.h"
#include "resp/request_parser.h"

namespace keybell {

// The arguments first, first + step, ... up to but not including `end`.
struct KeyPositions {
  size_t first = 0;
  size_t end = 0;
  size_t step = 1;
};

// Empty if the spec's keyword is absent; nothing if the arguments do not fit the spec.
std::optional<KeyPositions> LocateKeys(const KeySpec& spec, Args args);

// Calls `visit(key, flags)` for each key that the arguments name, shard channels included.
template <typename Visit>
void ForEachKey(const CommandRow& command, Args args, const Visit& visit) {
  for (const KeySpec& spec : command.keys) {
    if (!spec) return;
    const KeyPositions at = LocateKeys(spec, args).value_or(KeyPositions{});
    const int flags = spec.flags_for != nullptr ? spec.flags_for(args) : spec.flags;
    for (size_t i = at.first; i < at.end; i += at.step) visit(args[i], flags);
  }
}

}  // namespace keybell
