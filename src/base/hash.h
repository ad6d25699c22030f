#pragma once

#include <cstdint>
#include <string_view>

namespace keybell {

// Keyed with a secret drawn at start-up, so that clients cannot choose keys that collide.
uint64_t HashBytes(std::string_view bytes);

// For side containers keyed by text that clients choose.
struct BytesHash {
  using is_transparent = void;
  using is_avalanching = void;
  size_t operator()(std::string_view bytes) const { return HashBytes(bytes); }
};

}  // namespace keybell
