#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/hash.h"

namespace keybell {

// A set of views for the length of one command, where looking for each of many names in a packed
// value would take quadratic time.
class NameIndex {
 public:
  // With fewer names to look for, making an index does not pay.
  static constexpr size_t kWorthwhile = 12;

  // While it is cheap, so sparse that a second probe is rare.
  explicit NameIndex(size_t most) : slots_(std::bit_ceil((most <= kKiB ? 4 : 2) * most + 1)) {
    names_.reserve(most);
  }

  bool Contains(std::string_view name) const { return slots_[SlotOf(name)] != 0; }
  // Returns whether it is new.
  [[gnu::always_inline]] bool Add(std::string_view name) {
    uint32_t& slot = slots_[SlotOf(name)];
    if (slot != 0) return false;
    names_.emplace_back(name.data(), name.size());
    slot = names_.size();
    return true;
  }
  // In the order they were added.
  const std::vector<std::string_view>& names() const { return names_; }

 private:
  [[gnu::always_inline]] size_t SlotOf(std::string_view name) const {
    const size_t mask = slots_.size() - 1;
    size_t at = HashBytes(name) & mask;
    while (slots_[at] != 0 && !SameBytes(names_[slots_[at] - 1], name)) at = (at + 1) & mask;
    return at;
  }

  std::vector<uint32_t> slots_;  // a name's index plus one
  std::vector<std::string_view> names_;
};

}  // namespace keybell
