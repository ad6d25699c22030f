#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "rdb/appender.h"

namespace keybell {

// Builds a listpack, a row of strings and integers, in a buffer that it first empties.
class ListpackWriter {
 public:
  explicit ListpackWriter(std::string& bytes);

  void Add(std::string_view element);
  void AddNumber(int64_t number);
  std::string_view Finish();

 private:
  void EndElement(size_t size);

  std::string& buffer_;
  Appender bytes_;
  size_t count_ = 0;
};

}  // namespace keybell
