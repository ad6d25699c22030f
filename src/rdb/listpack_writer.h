#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace keybell {

inline constexpr size_t kListpackHeaderSize = 6;

// Each element of a listpack ends in its own size, which takes this many bytes.
size_t ListpackTrailerSize(size_t element_size);

// Builds a listpack, a row of strings and integers, in a buffer that it first empties.
class ListpackWriter {
 public:
  explicit ListpackWriter(std::string& bytes) : bytes_(bytes) {
    bytes_.assign(kListpackHeaderSize, '\0');
  }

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
