#pragma once

#include <cstdint>

namespace keybell {

// The latest that a hash field can hold. Valkey has later ones, beyond the year 10,000, which
// become this: Redis would not load them from us.
inline constexpr int64_t kLatestStoredFieldDeadline = (int64_t{1} << 48) - 1;

}  // namespace keybell
