#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace keybell {

// Adds many short pieces to a string, without a call for each. The string is longer than its
// contents until this is destroyed.
class Appender {
 public:
  explicit Appender(std::string& bytes)
      : bytes_(bytes), cursor_(bytes.data() + bytes.size()), end_(cursor_), start_(bytes.size()) {}
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender() { Trim(); }

  // All of the string, also what it held before.
  std::string_view view() const { return {bytes_.data(), cursor_}; }
  size_t added() const { return view().size() - start_; }

  // Returns room for `size` bytes. Commit() takes the end of what was written there.
  char* Reserve(size_t size) {
    if (room() < size) [[unlikely]] {
      Grow(size);
    }
    return cursor_;
  }
  void Commit(char* end) { cursor_ = end; }

  void Append(std::string_view bytes) {
    if (bytes.size() < kKiB) return Commit(CopyTo(Reserve(bytes.size()), bytes));
    Trim();
    bytes_.append(bytes);
    cursor_ = end_ = bytes_.data() + bytes_.size();
  }
  // Leaves the string with only its contents.
  void Trim() {
    bytes_.resize(view().size());
    end_ = cursor_;
  }

 private:
  size_t room() const { return end_ - cursor_; }

  // New room is filled with zeros, so it keeps in proportion to what has been added.
  [[gnu::noinline]] void Grow(size_t size) {
    const size_t used = view().size();
    bytes_.resize(used + size + 128 + (added() < 4 * kKiB ? added() : 4 * kKiB));
    cursor_ = bytes_.data() + used;
    end_ = bytes_.data() + bytes_.size();
  }

  std::string& bytes_;
  char* cursor_;
  char* end_;
  size_t start_;
};

}  // namespace keybell
