#include "base/nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace keybell {
namespace {

// Replacing a letter counts as two edits, which favours words that share more of theirs.
size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t edits = letter == to[i - 1] ? diagonal : std::min(row[i], row[i - 1]) + 1;
      diagonal = std::exchange(row[i], edits);
    }
  }
  return row.back();
}

}  // namespace

std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr size_t kLongestCompared = 64;
  return *std::ranges::min_element(candidates, {}, [word](std::string_view candidate) {
    return EditDistance(word.substr(0, kLongestCompared), candidate);
  });
}

}  // namespace keybell
