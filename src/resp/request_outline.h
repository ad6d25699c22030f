#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer_vector.h"
#include "base/bytes.h"
#include "resp/request_parser.h"

namespace keybell {

// Where the requests at the start of some input lie, and their words. It is what parsing found, in
// a form that holds for a copy of the input too, so one thread can parse what another runs.
class RequestOutline {
 public:
  // For each request its size and number of words, and then each word's offset in it and size.
  using Marks = std::span<const uint32_t>;

  // No setting refuses a word of an input that is this short.
  static constexpr size_t kLongestInput = kMiB;

  // Adds the marks of the whole RESP arrays with which `input` starts, as a client that has logged
  // in may send them. `scratch` only saves allocations.
  static void Draw(std::string_view input, RequestWords& scratch, BufferVector<uint32_t>& marks);

  // Only if it is empty.
  void Assign(Marks marks) { marks_.assign(marks.begin(), marks.end()); }
  bool empty() const { return marks_.empty(); }
  // Adds the words of the next request, with which `input` must start, and returns its size.
  size_t Take(std::string_view input, RequestWords& out);
  void Clear();

 private:
  BufferVector<uint32_t> marks_;
  size_t next_ = 0;
};

}  // namespace keybell
