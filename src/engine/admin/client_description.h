#pragma once

#include <cstdint>
#include <string>

#include "engine/client.h"

namespace keybell {

// A line of CLIENT LIST, with its line break. `now` is in steady microseconds.
std::string DescribeClient(const Client& client, int64_t now);

}  // namespace keybell
