#include "base/histogram.h"

#include <algorithm>

namespace keybell {

uint64_t Histogram::Quantile(double fraction) const {
  uint64_t seen = 0;
  for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    seen += counts_[bucket];
    if (static_cast<double>(seen) < fraction * static_cast<double>(total_)) continue;
    const size_t dropped = std::max<size_t>(bucket >> kPrecisionBits, 1) - 1;
    const uint64_t kept = bucket - (dropped << kPrecisionBits);
    return std::min(max_, ((kept + 1) << dropped) - 1);
  }
  return max_;
}

}  // namespace keybell
