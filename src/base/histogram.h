#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace keybell {

// Counts values in fixed memory, each to within 1/32 of itself.
class Histogram {
 public:
  void Record(uint64_t value, uint64_t times = 1) {
    counts_[BucketOf(value)] += times;
    total_ += times;
    sum_ += value * times;
    if (value > max_) max_ = value;
  }

  // A value that at least `fraction` of the recorded ones do not exceed; 0 if there are none.
  uint64_t Quantile(double fraction) const;
  // How many values do not exceed `limit`. Those within 1/32 above it may be counted too.
  uint64_t CountUpTo(uint64_t limit) const;
  uint64_t count() const { return total_; }
  uint64_t sum() const { return sum_; }
  uint64_t max() const { return max_; }

 private:
  static constexpr int kPrecisionBits = 5;

  static size_t BucketOf(uint64_t value) {
    const auto dropped = std::bit_width(value >> (kPrecisionBits + 1));
    return (dropped << kPrecisionBits) + (value >> dropped);
  }

  std::array<uint64_t, (65 - kPrecisionBits) << kPrecisionBits> counts_{};
  uint64_t total_ = 0;
  uint64_t sum_ = 0;
  uint64_t max_ = 0;
};

}  // namespace keybell
