#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/numbers.h"

namespace keybell {

// Strings on their way into a collection.
class Elements {
 public:
  Elements() = default;
  Elements(const Elements&) = delete;
  Elements& operator=(const Elements&) = delete;

  size_t size() const { return views_.size(); }
  // Of the copies.
  size_t bytes() const { return bytes_; }

  // The copy lasts until Clear.
  [[gnu::always_inline]] std::string_view Copy(std::string_view element) {
    if (element.size() > room_.size()) [[unlikely]] {
      AddRoom(element.size());
    }
    const std::string_view copy(room_.data(), CopyTo(room_.data(), element));
    room_ = room_.subspan(element.size());
    bytes_ += element.size();
    return copy;
  }
  [[gnu::always_inline]] void Add(std::string_view element) { Refer(Copy(element)); }
  void AddNumber(int64_t number) { Add(NumberText(number)); }
  // Without a copy.
  void Refer(std::string_view element) { views_.emplace_back(element.data(), element.size()); }
  void Reserve(size_t count) { views_.reserve(count); }
  void Clear() {
    views_.clear();
    more_room_.clear();
    room_ = first_room_;
    bytes_ = 0;
  }

  // Valid until the next change.
  std::span<const std::string_view> Views() const { return views_; }

 private:
  [[gnu::noinline]] void AddRoom(size_t size) {
    size += sizeof(first_room_);
    room_ = {more_room_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get(), size};
  }

  char first_room_[8 * kKiB];
  std::vector<std::unique_ptr<char[]>> more_room_;
  std::span<char> room_ = first_room_;
  size_t bytes_ = 0;
  std::vector<std::string_view> views_;
};

}  // namespace keybell
