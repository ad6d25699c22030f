#pragma once

#include <cstdint>

namespace keybell {

// The latest that Redis takes in a command, in the year 4199. Later ones come only from Valkey.
inline constexpr int64_t kLastFieldDeadline = (int64_t{1} << 46) - 1;

// The latest that a hash field can hold. Valkey has later ones, beyond the year 10,000, which
// become this: Redis would not load them from us.
inline constexpr int64_t kLatestStoredFieldDeadline = (int64_t{1} << 48) - 1;

}  // namespace keybell
