#include "base/clock.h"

#include <ctime>

namespace keybell {
namespace {

int64_t ReadMicros(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kMicrosPerSecond + time.tv_nsec / 1000;
}

}  // namespace

int64_t SystemClock::WallMicros() const { return ReadMicros(CLOCK_REALTIME); }
int64_t SystemClock::SteadyMicros() const { return ReadMicros(CLOCK_MONOTONIC); }

}  // namespace keybell
