#include "storage/load_progress.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"

namespace keybell {

void LoadProgress::Begin(uint64_t total_bytes) {
  loading_ = true;
  total_ = total_bytes;
  loaded_ = 0;
  began_ = clock_.SteadyMicros();
  next_line_ = began_ + kMicrosPerSecond;
}

void LoadProgress::Advance(uint64_t bytes) {
  constexpr int64_t kLineEvery = 2 * kMicrosPerSecond;
  loaded_ = std::min(total_, loaded_ + bytes);
  if (clock_.SteadyMicros() < next_line_) return;
  next_line_ = clock_.SteadyMicros() + kLineEvery;
  Log(LogLevel::kNotice, "Loading: {:.0f}% of {} bytes, about {} s left", percent(), total_,
      seconds_left());
}

int64_t LoadProgress::seconds_left() const {
  if (loaded_ == 0) return 1;
  const double seconds = static_cast<double>(elapsed_micros()) / kMicrosPerSecond;
  return static_cast<int64_t>(std::ceil(seconds * (100 - percent()) / percent()));
}

void LoadProgress::WriteInfo(InfoWriter& out) const {
  out.Field("loading", int{loading_});
  if (!loading_) return;
  out.Field("loading_start_time", (clock_.WallMicros() - elapsed_micros()) / kMicrosPerSecond);
  out.Field("loading_total_bytes", total_);
  out.Field("loading_loaded_bytes", loaded_);
  out.Field("loading_loaded_perc", fmt::format("{:.2f}", percent()));
  out.Field("loading_eta_seconds", seconds_left());
}

}  // namespace keybell
