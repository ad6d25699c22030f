#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/buffer_vector.h"
#include "base/bytes.h"
#include "resp/input_buffer.h"
#include "resp/request_parser.h"

namespace keybell {

// Copies of the words of commands that run later than the input that they came in.
class SavedWords {
 public:
  // A word that has a block to itself in `input` is not copied.
  void Append(Args args, InputBuffer* input = nullptr) {
    for (const std::string_view word : args) {
      const bool large = word.size() >= InputBuffer::kSmallestDiverted && input != nullptr;
      if (large && Hold(word, *input)) [[unlikely]] {
        continue;
      }
      bytes_.Append(word);
      words_.emplace_back(word);
    }
  }

  // All words so far. Valid until the next change.
  Args View() {
    const char* at = bytes_.view().data();
    auto held = held_.begin();
    for (std::string_view& word : words_) {
      if (held != held_.end() && &word == &words_[held->index]) [[unlikely]] {
        ++held;
      } else {
        word = {at, word.size()};
        at += word.size();
      }
    }
    return words_;
  }

  // As InputBuffer::HandOver, for a word of View.
  SharedBlock HandOver(std::string_view word) {
    for (auto& [index, block, handed_over] : held_) {
      const bool same = block.data() == word.data() && words_[index].size() == word.size();
      if (same && !std::exchange(handed_over, true)) return block;
    }
    return {};
  }

  size_t memory() const {
    return bytes_.size() + held_bytes_ + words_.size() * sizeof(std::string_view);
  }

  // Keeps a little memory for next time.
  void Clear() {
    constexpr size_t kKept = 64 * kKiB;
    if (memory() > kKept) {
      *this = SavedWords();
    } else {
      bytes_.Consume(bytes_.size());
      words_.clear();
    }
  }

 private:
  struct Held {
    size_t index;
    SharedBlock block;
    bool handed_over = false;
  };

  [[gnu::noinline]] bool Hold(std::string_view word, InputBuffer& input) {
    SharedBlock block = input.HandOver(word);
    if (!block) return false;
    held_.push_back({words_.size(), std::move(block)});
    held_bytes_ += word.size();
    words_.push_back(word);
    return true;
  }

  InputBuffer bytes_;
  BufferVector<std::string_view> words_;  // until View, only the sizes of the copies hold
  BufferVector<Held> held_;
  size_t held_bytes_ = 0;
};

}  // namespace keybell
