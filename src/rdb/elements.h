#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"

namespace keybell {

// Copies of strings on their way into a collection. Clearing keeps the memory.
class Elements {
 public:
  size_t size() const { return ends_.size(); }
  size_t bytes() const { return text_.size(); }

  void Add(std::string_view element) {
    text_.append(element);
    ends_.push_back(text_.size());
  }
  void AddNumber(int64_t number) { Add(NumberText(number)); }
  void Clear() {
    text_.clear();
    ends_.clear();
  }

  // Valid until the next change.
  std::span<const std::string_view> Views() {
    views_.resize(size());
    for (size_t i = 0, start = 0; i < size(); start = ends_[i++]) {
      views_[i] = {text_.data() + start, ends_[i] - start};
    }
    return views_;
  }

 private:
  std::string text_;
  std::vector<size_t> ends_;
  std::vector<std::string_view> views_;
};

}  // namespace keybell
