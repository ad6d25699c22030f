#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "base/files.h"
#include "base/result.h"

namespace keybell {

// Reads bytes in order, from memory or through a window on a file.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes)
      : window_(bytes), ahead_(bytes), size_(bytes.size()) {}
  // `on_read` gets the size of each read from the file before it happens, and may refuse it.
  ByteReader(std::shared_ptr<File> file, uint64_t size, std::function<Status(size_t)> on_read = {})
      : size_(size), file_(std::move(file)), on_read_(std::move(on_read)) {}

  // The next bytes: at least `size`, unless fewer remain or reading has failed. The view lasts
  // until the next Peek. Check a size from the data against remaining() before asking for it.
  std::string_view Peek(size_t size) {
    if (ahead_.size() < size) [[unlikely]] {
      Refill(size);
    }
    return ahead_;
  }
  // Only over bytes that Peek has shown.
  void Skip(size_t size) { ahead_.remove_prefix(size); }
  // Over any bytes. It stops early at the end, or if reading fails.
  void SkipUpTo(uint64_t size);

  uint64_t offset() const { return window_offset_ + (ahead_.data() - window_.data()); }
  uint64_t remaining() const { return size_ - offset(); }
  // The CRC-64 of all that has been skipped.
  uint64_t Checksum() const;

  // Why Peek gave too little although more remains. Ask before taking that for damage.
  const Status& failure() const { return failure_; }

 private:
  void Refill(size_t size);

  std::string_view window_;
  std::string_view ahead_;
  uint64_t window_offset_ = 0;
  uint64_t checksum_before_window_ = 0;
  uint64_t size_;
  std::shared_ptr<File> file_;
  std::function<Status(size_t)> on_read_;
  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  Status failure_;
};

}  // namespace keybell
