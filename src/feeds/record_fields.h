#pragma once

#include <string_view>
#include <vector>

namespace keybell {

// Takes the fields of a record that is being made. The views must last until it is appended.
class RecordFields {
 public:
  explicit RecordFields(std::vector<std::string_view>& words) : words_(&words) {}

  void Add(std::string_view name, std::string_view content) const {
    words_->push_back(name);
    words_->push_back(content);
  }

 private:
  std::vector<std::string_view>* words_;
};

}  // namespace keybell
