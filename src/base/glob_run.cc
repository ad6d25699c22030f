#include "base/glob_run.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>

#include "base/check.h"

namespace keybell {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

ByteSet Only(char byte) { return ByteSet().set(static_cast<uint8_t>(byte)); }

}  // namespace

void GlobRun::Append(std::string_view bytes) {
  bytes_ += bytes;
  if (has_sets()) std::ranges::transform(bytes, std::back_inserter(sets_), Only);
}

void GlobRun::Append(const ByteSet& set) {
  if (set.count() == 1) {
    size_t byte = 0;
    while (!set[byte]) ++byte;
    return Append(std::string(1, static_cast<char>(byte)));
  }
  while (sets_.size() < size()) sets_.push_back(Only(bytes_[sets_.size()]));
  sets_.push_back(set);
  bytes_ += '\0';
}

void GlobRun::Append(const GlobRun& other, size_t begin, size_t end) {
  const std::string_view bytes = other.bytes_;
  if (!other.has_sets()) return Append(bytes.substr(begin, end - begin));
  for (size_t position = begin; position < end; ++position) {
    other.IsSet(position) ? Append(other.sets_[position]) : Append(bytes.substr(position, 1));
  }
}

GlobRun GlobRun::Slice(size_t begin, size_t end) const {
  GlobRun slice;
  slice.Append(*this, begin, end);
  return slice;
}

GlobRun GlobRun::Reversed() const {
  GlobRun reversed;
  reversed.bytes_.assign(bytes_.rbegin(), bytes_.rend());
  reversed.sets_.assign(sets_.rbegin(), sets_.rend());
  return reversed;
}

bool GlobRun::SameAt(size_t position, const GlobRun& other, size_t other_position) const {
  if (has_sets() && other.has_sets()) return sets_[position] == other.sets_[other_position];
  return !IsSet(position) && !other.IsSet(other_position) &&
         byte(position) == other.byte(other_position);
}

size_t GlobRun::CountSame(const GlobRun& other, size_t offset) const {
  const size_t limit = std::min(size(), other.size() - offset);
  const bool plain = !has_sets() && !other.has_sets();
  if (plain && SameBytes({bytes_.data(), limit}, {&other.bytes_[offset], limit})) return limit;
  size_t count = 0;
  while (count < limit && SameAt(count, other, offset + count)) ++count;
  return count;
}

size_t GlobRun::Find(std::string_view text) const {
  // Trying each place is quickest for ordinary keys, but quadratic at worst. The linear searches
  // have tables to fill, so they take over once about that much work has been wasted.
  const size_t patience = has_sets() ? 64 * size() : 64;
  size_t wasted = 0;
  size_t at = NextCandidate(text, 0);
  for (; at != kNotFound && wasted < patience; at = NextCandidate(text, at + 1)) {
    if (MatchesAt(text, at)) return at;
    wasted += size();
  }
  if (at == kNotFound) return kNotFound;
  if (has_sets()) return FindBitParallel(text, at);
  const void* found = memmem(text.data() + at, text.size() - at, bytes_.data(), size());
  return found == nullptr ? kNotFound : static_cast<const char*>(found) - text.data();
}

// Shift-And: bit i of the state says that positions 0 to i match the bytes just read.
size_t GlobRun::FindBitParallel(std::string_view text, size_t from) const {
  KB_CHECK(size() <= kMaxSearchedWithSets);
  constexpr size_t kMaxWords = kMaxSearchedWithSets / 64;
  const size_t words = (size() + 63) / 64;

  std::array<uint64_t, 256 * kMaxWords> takers;
  std::fill_n(takers.begin(), 256 * words, 0);
  for (size_t position = 0; position < size(); ++position) {
    for (size_t byte = 0; byte < 256; ++byte) {
      takers[byte * words + position / 64] |= uint64_t{sets_[position][byte]} << (position % 64);
    }
  }

  std::array<uint64_t, kMaxWords> state{};
  const uint64_t last_position = uint64_t{1} << ((size() - 1) % 64);
  for (size_t at = from; at < text.size(); ++at) {
    const uint64_t* taken = &takers[static_cast<uint8_t>(text[at]) * words];
    uint64_t carry = 1;
    for (size_t word = 0; word < words; ++word) {
      const uint64_t before = state[word];
      state[word] = (before << 1 | carry) & taken[word];
      carry = before >> 63;
    }
    if ((state[words - 1] & last_position) != 0) return at + 1 - size();
  }
  return kNotFound;
}

}  // namespace keybell
