#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace keybell::load {

struct Figure {
  std::string_view name;
  std::optional<double> value;  // none if it never came
};

using Figures = std::vector<Figure>;

// Times in microseconds, of which kNever stands for a wait that was given up.
class Samples {
 public:
  void Add(int64_t micros) { micros_.push_back(micros); }

  // The least sample that `percent` of all do not exceed.
  std::optional<double> Percentile(size_t percent) {
    if (micros_.empty()) return std::nullopt;
    const auto chosen = micros_.begin() + ((micros_.size() * percent + 99) / 100 - 1);
    std::nth_element(micros_.begin(), chosen, micros_.end());
    if (*chosen == kNever) return std::nullopt;
    return *chosen;
  }

 private:
  std::deque<int64_t> micros_;  // which never stalls a measurement to grow
};

inline double Seconds(int64_t micros) { return static_cast<double>(micros) / kMicrosPerSecond; }

}  // namespace keybell::load
