#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/bytes.h"

namespace keybell {

// Commands that wait in one piece of memory, such as those that a connection has sent. It grows
// only as they arrive.
class InputBuffer {
 public:
  InputBuffer() = default;
  InputBuffer(const InputBuffer&) = delete;
  InputBuffer& operator=(const InputBuffer&) = delete;
  ~InputBuffer() { Clear(); }

  std::string_view view() const { return {data_ + begin_, size()}; }
  size_t size() const { return end_ - begin_; }
  bool empty() const { return begin_ == end_; }
  size_t memory() const { return capacity_; }

  // Room to read into, which may move the bytes. Commit() takes how much of it was filled.
  std::span<char> Reserve();
  void Commit(size_t size);
  // For bytes that are in memory already.
  char* Reserve(size_t room) {
    if (capacity_ - end_ < room) MoveTo(std::bit_ceil(size() + room));
    return data_ + end_;
  }
  void Append(std::string_view bytes) { end_ = CopyTo(Reserve(bytes.size()), bytes) - data_; }
  void Insert(size_t offset, std::string_view bytes);

  void Consume(size_t size);
  // Drops everything, and frees the memory.
  void Clear();

 private:
  void MoveTo(size_t capacity);

  char* data_ = nullptr;
  size_t begin_ = 0;
  size_t end_ = 0;
  size_t capacity_ = 0;
  bool filled_ = false;  // by the last read, so more was probably waiting
};

}  // namespace keybell
