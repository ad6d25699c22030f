#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace keybell {

// The annotation before each batch of commands in a log file; docs/file-formats.md has its form.
// A position counts the bytes of a log's increments, through all its files and rewrites.
struct BatchLine {
  static constexpr std::string_view kStart = "#KB1 ";
  static constexpr size_t kMaxSize = 96;

  // `line` runs through its "\r\n". Nothing if it is not a whole and undamaged line of ours.
  static std::optional<BatchLine> Parse(std::string_view line);
  std::string Format() const;
  static bool IsOfLaterFormat(std::string_view line) {
    return line.starts_with("#KB") && line.size() > 4 && line[3] > '1' && line[3] <= '9' &&
           line[4] == ' ';
  }

  uint64_t position;  // of this line
  uint64_t size;      // of the commands after it
  uint64_t checksum;  // of those commands
  uint64_t synced;    // all before this position was on disk when the line was written
};

}  // namespace keybell
