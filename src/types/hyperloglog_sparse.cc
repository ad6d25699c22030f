#include "types/hyperloglog_sparse.h"

#include <array>
#include <utility>

#include "base/bytes.h"

namespace keybell::sparse {
namespace {

constexpr uint32_t kLongestValueRun = 4;
constexpr uint32_t kLongestShortZeroRun = 64;

// How many times a run is compared with the next after an edit. With this number the bytes come out
// as Redis's do.
constexpr size_t kJoinAttempts = 5;

int SizeOf(Run run) { return run.length > kLongestShortZeroRun ? 2 : 1; }

char* Write(char* to, Run run) {
  const uint32_t count = run.length - 1;
  if (run.value > 0) {
    *to++ = static_cast<char>(0x80 | (run.value - 1) << 2 | count);
    return to;
  }
  if (SizeOf(run) == 2) *to++ = static_cast<char>(0x40 | count >> 8);
  *to++ = static_cast<char>(count);
  return to;
}

// The few runs around an edit.
class Neighbourhood {
 public:
  size_t size() const { return size_; }

  // Returns the size of the run's code.
  int Add(Run run) {
    if (run.length == 0) return 0;
    runs_[size_++] = run;
    return SizeOf(run);
  }

  // Writes the runs, with equal neighbours joined where one run can hold both.
  char* WriteJoined(char* to) const {
    Run pending = runs_[0];
    for (size_t i = 1; i < size_; ++i) {
      const Run next = runs_[i];
      if (next.value > 0 && next.value == pending.value &&
          pending.length + next.length <= kLongestValueRun) {
        pending.length += next.length;
      } else {
        to = Write(to, std::exchange(pending, next));
      }
    }
    return Write(to, pending);
  }

 private:
  std::array<Run, kJoinAttempts + 1> runs_;
  size_t size_ = 0;
};

}  // namespace

// Adds up the lengths in eight bytes at a time. The masks select whole bytes of such a word.
Position Approach(std::string_view code, Position from, size_t index) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  constexpr uint64_t kEven = 0x00ff00ff00ff00ff;

  Position latest = from;
  size_t passed = from.index;
  uint64_t carried = 0;  // selects the first byte if that ends a run of the previous word
  for (size_t offset = from.offset; offset + 8 <= code.size(); offset += 8) {
    const auto word = Load<uint64_t>(code.data() + offset);
    // The second byte of a long run can look like a first one. In a row of bytes that look so,
    // every other one is.
    const uint64_t alike = ((word >> 6) & ~(word >> 7) & kOnes) * 0xff & ~carried;
    const uint64_t from_even = alike & ~(alike + (alike & ~(alike << 8) & kEven & kOnes));
    const uint64_t firsts = alike & ~(from_even ^ kEven);
    const uint64_t seconds = firsts << 8 | carried;
    const uint64_t values = ((word >> 7) & kOnes) * 0xfc & ~seconds;

    const uint64_t low = (word & ~firsts & ~values) + (~seconds & kOnes);
    const uint64_t high = word & firsts & (0x3f * kOnes);
    passed += (((low & kEven) + ((low >> 8) & kEven)) * (kEven & kOnes)) >> 48;
    passed += ((high * kOnes) >> 56) << 8;
    if (passed > index) break;

    carried = firsts >> 56;
    // Staying a word behind leaves the runs that an edit may join ahead.
    from = carried == 0 ? latest : from;
    latest = carried == 0 ? Position{offset + 8, passed} : latest;
  }
  return from;
}

Finding PlanRaise(std::string_view code, Position from, size_t index, uint8_t value, Edit& edit) {
  Run previous;
  size_t previous_offset = from.offset;
  Position end = from;
  std::optional<Run> run;
  while ((run = TakeRun(code, end)) && end.index <= index) {
    previous = *run;
    previous_offset = std::exchange(from, end).offset;
  }
  if (!run) return Finding::kMissing;
  if (run->value >= value) return Finding::kHighEnough;

  Neighbourhood runs;
  runs.Add(previous);
  edit.growth = runs.Add({run->value, static_cast<uint32_t>(index - from.index)});
  edit.growth += runs.Add({value, 1});
  edit.growth += runs.Add({run->value, static_cast<uint32_t>(end.index - index - 1)});
  edit.growth -= static_cast<int>(end.offset - from.offset);
  while (runs.size() <= kJoinAttempts && (run = TakeRun(code, end))) runs.Add(*run);

  edit.offset = previous_offset;
  edit.removed = end.offset - previous_offset;
  edit.size = runs.WriteJoined(edit.bytes) - edit.bytes;
  return Finding::kTooLow;
}

}  // namespace keybell::sparse
