#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "types/bloom.h"

namespace keybell {

// The option bits of a filter, as RedisBloom stores them.
uint32_t BloomOptionBits(bool scaling);

// A filter's plan as the first chunk of BF.SCANDUMP, in RedisBloom's layout.
std::string WriteBloomHeader(const BloomPlan& plan);
// Gives a valid plan or none, whatever the bytes.
std::optional<BloomPlan> ReadBloomHeader(std::string_view bytes);

}  // namespace keybell
