#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace keybell {

// A record's place in its stream: a time in Unix milliseconds, and a number within that time.
struct StreamId {
  static constexpr StreamId Max() { return {UINT64_MAX, UINT64_MAX}; }

  auto operator<=>(const StreamId&) const = default;

  std::optional<StreamId> Next() const {
    if (sequence < UINT64_MAX) return StreamId{time, sequence + 1};
    if (time < UINT64_MAX) return StreamId{time + 1, 0};
    return std::nullopt;
  }
  std::optional<StreamId> Previous() const {
    if (sequence > 0) return StreamId{time, sequence - 1};
    if (time > 0) return StreamId{time - 1, UINT64_MAX};
    return std::nullopt;
  }

  uint64_t time = 0;
  uint64_t sequence = 0;
};

// "time-sequence", on the stack.
class StreamIdText {
 public:
  explicit StreamIdText(StreamId id);

  std::string_view view() const { return {text_, size_}; }

 private:
  static constexpr size_t kMaxDigits = 20;

  char text_[2 * kMaxDigits + 1];
  size_t size_;
};

}  // namespace keybell
