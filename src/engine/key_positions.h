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

// For a keyword that may also stand as an option's value, or twice. `find` gives the index after
// the one that the command goes by, or 0, so that permissions are checked for the keys it uses.
constexpr KeySpec WithFinder(KeySpec spec, size_t (*find)(Args)) {
  spec.find = find;
  return spec;
}

// A key whose flags are `most`, or fewer as `flags_for` says.
constexpr KeySpec KeyWithOptions(int8_t index, int most, int (*flags_for)(Args)) {
  KeySpec spec = Key(index, most | kVariableFlags);
  spec.flags_for = flags_for;
  return spec;
}

inline int FlagsFor(const KeySpec& spec, Args args) {
  return spec.flags_for != nullptr ? spec.flags_for(args) : spec.flags;
}

// Empty if the spec's keyword is absent; nothing if the arguments do not fit the spec.
std::optional<KeyPositions> LocateKeys(const KeySpec& spec, Args args);

// Calls `visit(key, flags)` for each key that the arguments name, shard channels included.
template <typename Visit>
void ForEachKey(const CommandRow& command, Args args, const Visit& visit) {
  for (const KeySpec& spec : command.keys) {
    if (!spec) return;
    const KeyPositions at = LocateKeys(spec, args).value_or(KeyPositions{});
    const int flags = FlagsFor(spec, args);
    for (size_t i = at.first; i < at.end; i += at.step) visit(args[i], flags);
  }
}

}  // namespace keybell
