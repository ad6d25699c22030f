#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace keybell {

using ByteSet = std::bitset<256>;

// A part of a glob without stars. Each of its positions takes one byte: a given one, or any of a
// set (`?` and `[...]`).
class GlobRun {
 public:
  // The longest run with sets that Find takes.
  static constexpr size_t kMaxSearchedWithSets = 1024;

  void Append(std::string_view bytes);
  void Append(const ByteSet& set);
  // Positions [begin, end) of another run.
  void Append(const GlobRun& other, size_t begin, size_t end);
  GlobRun Slice(size_t begin, size_t end) const;
  GlobRun Reversed() const;

  size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  bool has_sets() const { return !sets_.empty(); }
  bool IsSet(size_t position) const { return has_sets() && sets_[position].count() != 1; }
  // For a position that is not a set.
  char byte(size_t position) const { return bytes_[position]; }
  // Whether `position` takes just the bytes that `other_position` of `other` takes.
  bool SameAt(size_t position, const GlobRun& other, size_t other_position) const;
  // For how many positions that holds, from the first of this run and from `offset` of `other`.
  size_t CountSame(const GlobRun& other, size_t offset) const;

  bool Takes(size_t position, char byte) const {
    return has_sets() ? sets_[position][static_cast<uint8_t>(byte)] : bytes_[position] == byte;
  }

  // Whether the run matches at `offset`, where it must fit.
  bool MatchesAt(std::string_view text, size_t offset) const {
    const char* start = text.data() + offset;
    return has_sets() ? CountMatching(start) == size() : SameBytes(bytes_, {start, size()});
  }

  // Skips to the first offset, `from` or later, where the run fits and both of its ends match.
  // Gives npos if there is none.
  size_t NextCandidate(std::string_view text, size_t from) const {
    if (empty()) return from <= text.size() ? from : std::string_view::npos;
    if (size() > text.size()) return std::string_view::npos;
    const std::string_view starts(text.data(), text.size() - size() + 1);
    for (size_t at = from; at < starts.size(); ++at) {
      if (!Takes(0, starts[at])) {
        if (has_sets()) continue;
        at = starts.find(bytes_[0], at);
        if (at == std::string_view::npos) break;
      }
      if (Takes(size() - 1, text[at + size() - 1])) return at;
    }
    return std::string_view::npos;
  }

  // The offset of the leftmost match, or npos, in time linear in `text`.
  size_t Find(std::string_view text) const;

 private:
  size_t CountMatching(const char* text) const {
    size_t count = 0;
    while (count < size() && sets_[count][static_cast<uint8_t>(text[count])]) ++count;
    return count;
  }
  size_t FindBitParallel(std::string_view text, size_t from) const;

  std::string bytes_;
  // One for each position, or none if every position takes a single byte.
  std::vector<ByteSet> sets_;
};

}  // namespace keybell
