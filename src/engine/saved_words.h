#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/buffer_vector.h"
#include "base/bytes.h"
#include "resp/input_buffer.h"
#include "resp/request_parser.h"

namespace keybell {

// Copies of the words of commands that run later than the input that they came in.
class SavedWords {
 public:
  void Append(Args args) {
    for (const std::string_view word : args) {
      bytes_.Append(word);
      words_.emplace_back(word);
    }
  }

  // All words so far. Valid until the next change.
  Args View() {
    const char* at = bytes_.view().data();
    for (std::string_view& word : words_) {
      word = {at, word.size()};
      at += word.size();
    }
    return words_;
  }

  size_t memory() const { return bytes_.size() + words_.size() * sizeof(std::string_view); }

  // Keeps a little memory for next time.
  void Clear() {
    constexpr size_t kKept = 64 * kKiB;
    if (memory() > kKept) {
      bytes_.Clear();
      words_ = decltype(words_)();
    } else {
      bytes_.Consume(bytes_.size());
      words_.clear();
    }
  }

 private:
  InputBuffer bytes_;
  BufferVector<std::string_view> words_;  // until View, only their sizes hold
};

}  // namespace keybell
