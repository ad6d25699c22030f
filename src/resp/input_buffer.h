#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/shared_block.h"

namespace keybell {

// Commands that wait in one piece of memory, such as those that a connection has sent. It grows
// only as they arrive.
class InputBuffer {
 public:
  static constexpr size_t kSmallestDiverted = 128 * kKiB;

  InputBuffer() = default;
  // The bytes stay where they are.
  InputBuffer(InputBuffer&& other) noexcept { *this = std::move(other); }
  InputBuffer& operator=(InputBuffer&& other) noexcept;
  ~InputBuffer() { Clear(); }

  std::string_view view() const { return {data_ + begin_, size()}; }
  size_t size() const { return end_ - begin_; }
  bool empty() const { return begin_ == end_; }
  // These two include what is diverted.
  size_t held() const { return size() + diverted_size_ - missing_; }
  size_t memory() const { return capacity_ + diverted_size_; }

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

  // Says that the first request has an argument of `size` bytes at `offset`, not all here yet. If
  // that pays, it is diverted: left out of view(), and read into a block that a key can take over.
  void Expect(size_t offset, size_t size);
  // Whether the next read is for a diverted argument.
  bool diverting() const { return missing_ > 0; }
  size_t missing() const { return missing_; }
  // The argument that is left out at this place in view(), or nothing.
  std::string_view DivertedAt(const char* place) const;
  // The block of a diverted argument, the first time that it is asked for.
  SharedBlock HandOver(std::string_view argument);

  // Takes whole requests only, if the first has diverted arguments.
  void Consume(size_t size);
  // Drops everything, and frees the memory.
  void Clear();

 private:
  struct Diverted {
    size_t offset;
    size_t size;
    SharedBlock block;
    bool handed_over = false;
  };

  void MoveTo(size_t capacity);
  void DropDiverted();

  char* data_ = nullptr;
  size_t begin_ = 0;
  size_t end_ = 0;
  size_t capacity_ = 0;
  bool filled_ = false;      // by the last read, so more was probably waiting
  uint8_t short_reads_ = 0;  // to come, as another large argument is likely
  size_t missing_ = 0;       // of the last diverted argument
  size_t diverted_size_ = 0;
  size_t last_diverted_size_ = 0;
  std::vector<Diverted> diverted_;
};

}  // namespace keybell
