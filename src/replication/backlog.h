#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>

#include "base/bytes.h"
#include "base/memory.h"

namespace keybell {

// The latest bytes of the replication stream, which all replicas share. An offset counts the bytes
// before it.
class Backlog {
 public:
  uint64_t start() const { return start_; }
  uint64_t end() const { return end_; }
  size_t memory() const { return blocks_.size() * kBlockSize; }

  // Empties it, to go on from `offset`.
  void Reset(uint64_t offset);
  void Append(std::string_view bytes);
  // Some of the bytes from `offset` on, which must lie before the end.
  std::string_view From(uint64_t offset) const;
  // Frees the blocks that lie wholly before `offset`.
  void TrimTo(uint64_t offset);

 private:
  static constexpr size_t kBlockSize = 64 * kKiB;

  struct Deleter {
    void operator()(char* block) const { FreeBuffer(block); }
  };

  std::deque<std::unique_ptr<char, Deleter>> blocks_;
  uint64_t start_ = 0;
  uint64_t end_ = 0;
};

}  // namespace keybell
