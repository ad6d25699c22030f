#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <vector>

#include "commands/strings/commands.h"
#include "engine/call.h"
#include "types/string.h"

namespace keybell {
namespace {

// For each pair of prefixes of two strings, one bit: whether the last byte of the second prefix
// lengthens their longest common subsequence. Filled 64 cells at a time, by the recurrence of
// Crochemore, Iliopoulos, Pinzon and Reid (2001).
class LcsTable {
 public:
  LcsTable(std::string_view first, std::string_view second)
      : words_((second.size() + 63) / 64), rows_((first.size() + 1) * words_, UINT64_MAX) {
    // For each byte of the first string, a row of its places in the second. Row 0 is for others.
    std::array<uint16_t, 256> row_of = {};
    size_t rows = 1;
    for (const uint8_t byte : first) {
      if (row_of[byte] == 0) row_of[byte] = rows++;
    }
    std::vector<uint64_t> places(rows * words_);
    for (size_t j = 0; j < second.size(); ++j) {
      places[row_of[static_cast<uint8_t>(second[j])] * words_ + j / 64] |= uint64_t{1} << (j % 64);
    }
    size_t above = 0;
    for (const uint8_t byte : first) {
      __uint128_t sum = 0;
      for (const uint64_t matches : std::span(places).subspan(row_of[byte] * words_, words_)) {
        const uint64_t level = rows_[above];
        sum = (sum >> 64) + level + (level & matches);
        rows_[words_ + above++] = static_cast<uint64_t>(sum) | (level & ~matches);
      }
    }
  }

  // For prefixes of `i` and `j` bytes; `j` is at least 1.
  bool Lengthens(size_t i, size_t j) const {
    return (rows_[i * words_ + (j - 1) / 64] >> ((j - 1) % 64) & 1) == 0;
  }

 private:
  size_t words_;
  std::vector<uint64_t> rows_;
};

// Bytes of the subsequence that are adjacent in both strings.
struct Match {
  size_t in_first;
  size_t in_second;
  size_t size;
};

// From the last to the first.
std::vector<Match> FindMatches(std::string_view first, std::string_view second) {
  const LcsTable table(first, second);
  std::vector<Match> matches;
  for (size_t i = first.size(), j = second.size(); i > 0 && j > 0;) {
    size_t size = 0;
    for (; i > 0 && j > 0 && first[i - 1] == second[j - 1]; --i, --j) ++size;
    if (size > 0) {
      matches.push_back({i, j, size});
    } else if (table.Lengthens(i, j)) {
      --i;
    } else {
      --j;
    }
  }
  return matches;
}

void WriteMatches(Reply reply, const std::vector<Match>& matches, bool with_sizes) {
  reply.Array(matches.size());
  for (const Match& match : matches) {
    reply.Array(with_sizes ? 3 : 2);
    for (const size_t start : {match.in_first, match.in_second}) {
      reply.Array(2);
      reply.Integer(start);
      reply.Integer(start + match.size - 1);
    }
    if (with_sizes) reply.Integer(match.size);
  }
}

// LCS key key [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]
Status LongestCommonSubsequence(Call& call) {
  const auto first_string = call.db.Read<String>(call.args[1]);
  const auto second_string = call.db.Read<String>(call.args[2]);
  if (!first_string.ok() || !second_string.ok()) {
    return Error("ERR The specified keys must contain string values");
  }
  const std::string_view first = first_string->value_or(String()).view();
  const std::string_view second = second_string->value_or(String()).view();

  bool only_length = false;
  bool indexes = false;
  bool with_sizes = false;
  size_t shortest = 0;
  ArgReader reader(call.args_from(3));
  while (reader.more()) {
    if (reader.Accept("len")) {
      only_length = true;
    } else if (reader.Accept("idx")) {
      indexes = true;
    } else if (reader.Accept("withmatchlen")) {
      with_sizes = true;
    } else if (reader.Accept("minmatchlen", 1)) {
      shortest = std::max<int64_t>(reader.Integer(), 0);
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  if (only_length && indexes) {
    return Error("ERR If you want both the length and indexes, please just use IDX.");
  }
  // Redis's bound, for its cells of four bytes. Here it bounds the time as well.
  if (first.size() + 1 > call.max_string_size() / 4 / (second.size() + 1)) {
    return Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }

  std::vector<Match> matches = FindMatches(first, second);
  std::string common;
  for (const Match& match : std::views::reverse(matches)) {
    common += first.substr(match.in_first, match.size);
  }
  if (only_length) return call.reply.Integer(common.size());
  if (!indexes) return call.reply.Bulk(common);
  std::erase_if(matches, [shortest](const Match& match) { return match.size < shortest; });
  call.reply.Map(2);
  call.reply.Bulk("matches");
  WriteMatches(call.reply, matches, with_sizes);
  call.reply.Bulk("len");
  return call.reply.Integer(common.size());
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"lcs", LongestCommonSubsequence, -3, kReadOnly,
     {KeySpec{.flags = kRO | kAccess, .start = 1, .last = 1}}, {},
     "Finds the longest subsequence that two strings share."},
};
// clang-format on

}  // namespace

void AddLcsCommands(CommandTable& table) { table.Add(Group::kString, kRows); }

}  // namespace keybell
