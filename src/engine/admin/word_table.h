#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace keybell {

struct WordRow {
  std::string_view words;  // with a space between each two
  std::string_view text;
};

// Finds the texts of the rows that have a word.
class WordTable {
 public:
  explicit WordTable(std::span<const WordRow> rows) {
    for (auto [words, text] : rows) {
      while (!words.empty()) {
        const std::string_view word = words.substr(0, words.find(' '));
        pairs_.emplace_back(word, text);
        words.remove_prefix(std::min(word.size() + 1, words.size()));
      }
    }
    std::ranges::stable_sort(pairs_, {}, &Pair::first);
  }

  std::vector<std::string_view> All(std::string_view word) const {
    std::vector<std::string_view> texts;
    for (const Pair& pair : std::ranges::equal_range(pairs_, word, {}, &Pair::first)) {
      texts.push_back(pair.second);
    }
    return texts;
  }

  std::string_view First(std::string_view word, std::string_view otherwise) const {
    const std::vector<std::string_view> texts = All(word);
    return texts.empty() ? otherwise : texts.front();
  }

 private:
  using Pair = std::pair<std::string_view, std::string_view>;

  std::vector<Pair> pairs_;
};

}  // namespace keybell
