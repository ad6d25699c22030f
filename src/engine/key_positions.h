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

}  // namespace keybell
