#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace keybell {

// Builds a listpack, a row of strings and integers, in a buffer that it first empties.
class ListpackWriter {
 public:
  explicit ListpackWriter(std::string& bytes);

  void Add(std::string_view element);
  void AddNumber(int64_t number);
  std::string_view Finish();

 private:
  void Put(uint64_t bytes, size_t size);
  void EndElement(size_t start);

  std::string& bytes_;
  size_t count_ = 0;
};

}  // namespace keybell
