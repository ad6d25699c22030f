#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.h"
#include "engine/settings.h"

namespace keybell {

// How much output may wait for one client. 0 is no limit of that kind.
struct OutputLimit {
  size_t hard = 0;
  // Applies only to a client that has taken no output for `soft_seconds`.
  size_t soft = 0;
  int64_t soft_seconds = 0;
};

struct OutputLimits {
  OutputLimit normal;
  OutputLimit replica{256 * kMiB, 64 * kMiB, 60};
  OutputLimit pubsub{256 * kMiB, 8 * kMiB, 60};
};

// The form of client-output-buffer-limit. Classes that a text does not name keep their limits.
SettingValue OutputLimitsValue(OutputLimits& limits);

}  // namespace keybell
