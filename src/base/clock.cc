#include "base/clock.h"

#include <ctime>

namespace keybell {
namespace {

int64_t ReadMicros(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kMicrosPerSecond + time.tv_nsec / kNanosPerMicro;
}

int64_t ReadNanos() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kMicrosPerSecond * kNanosPerMicro + time.tv_nsec;
}

#ifdef __x86_64__
uint64_t ReadTicks() { return __builtin_ia32_rdtsc(); }
#else
uint64_t ReadTicks() { return ReadNanos(); }
#endif

struct Reading {
  // The tightest of a few, since the thread can be interrupted between the two clocks.
  static Reading Take() {
    Reading best{};
    uint64_t least_doubt = UINT64_MAX;
    for (int attempt = 0; attempt < 8; ++attempt) {
      const Reading reading{ReadTicks(), ReadNanos()};
      if (const uint64_t doubt = ReadTicks() - reading.ticks; doubt < least_doubt) {
        least_doubt = doubt;
        best = reading;
      }
    }
    return best;
  }

  uint64_t ticks;
  int64_t nanos;
};

// Nanoseconds in 2^32 ticks.
[[gnu::noinline]] uint64_t MeasureTicks() {
  constexpr int64_t kSpanNanos = 200 * kNanosPerMicro;
  const Reading first = Reading::Take();
  Reading last = first;
  while (last.nanos - first.nanos < kSpanNanos) last = Reading::Take();
  return (static_cast<__uint128_t>(last.nanos - first.nanos) << 32) / (last.ticks - first.ticks);
}

}  // namespace

int64_t SystemClock::WallMicros() const { return ReadMicros(CLOCK_REALTIME); }
int64_t SystemClock::SteadyMicros() const { return ReadMicros(CLOCK_MONOTONIC); }

int64_t SystemClock::QuickNanos() const {
  static const uint64_t scale = MeasureTicks();
  return static_cast<int64_t>((static_cast<__uint128_t>(ReadTicks()) * scale) >> 32);
}

}  // namespace keybell
