#include "base/histogram.h"

#include <algorithm>
#include <numeric>

namespace keybell {

uint64_t Histogram::Quantile(double fraction) const {
  if (total_ == 0) return max_;
  uint64_t seen = 0;
  for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    seen += counts_[bucket];
    if (seen == 0 || static_cast<double>(seen) < fraction * static_cast<double>(total_)) continue;
    const size_t dropped = std::max<size_t>(bucket >> kPrecisionBits, 1) - 1;
    const uint64_t kept = bucket - (dropped << kPrecisionBits);
    return std::min(max_, ((kept + 1) << dropped) - 1);
  }
  return max_;
}

uint64_t Histogram::CountUpTo(uint64_t limit) const {
  if (limit >= max_) return total_;
  return std::accumulate(counts_.begin(), counts_.begin() + BucketOf(limit) + 1, uint64_t{0});
}

}  // namespace keybell
