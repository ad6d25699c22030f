#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "http/encodings.h"

namespace keybell::http {

// An even choice among the events of a period, for people to look at. Most cost only a count.
class Sample {
 public:
  static constexpr size_t kSize = 100;
  static constexpr int64_t kPeriodMicros = 200'000;

  // One event, with long and many fields cut short.
  class Event {
   public:
    void Add(std::string_view name, std::string_view value);

   private:
    friend class Sample;

    uint64_t number_ = 0;
    int64_t time_ = 0;
    bool cut_ = false;
    std::vector<std::string> strings_;  // names and values in turn
  };

  explicit Sample(uint64_t seed) : random_(seed) {}

  // Counts an event of that Unix millisecond. If it is chosen, its fields are to be added.
  Event* Offer(int64_t time) {
    const uint64_t slot = ++seen_ <= kSize ? seen_ - 1 : random_.Below(seen_);
    return slot < kSize ? &Fill(slot, time) : nullptr;
  }
  // Gives the chosen ones, at most once in a period. Returns when to call again.
  int64_t Report(Buffer& out, int64_t now);

 private:
  Event& Fill(size_t slot, int64_t time);

  Random random_;
  std::vector<Event> chosen_;
  uint64_t seen_ = 0;
  int64_t next_report_ = 0;
};

}  // namespace keybell::http
