#pragma once

#include <span>
#include <string_view>

namespace keybell {

// The candidate that takes the fewest edits to reach from the start of `word`. There must be one.
std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace keybell
