#include "storage/batch_line.h"

#include <charconv>

#include "base/checksum.h"

namespace keybell {
namespace {

void AppendHex(std::string& line, uint64_t number) {
  char digits[16];
  line.append(digits, std::to_chars(digits, digits + sizeof(digits), number, 16).ptr);
}

}  // namespace

std::string BatchLine::Format() const {
  std::string line;
  line.reserve(kMaxSize);
  line = kStart;
  for (const uint64_t number : {position, size, checksum, synced}) {
    AppendHex(line, number);
    line += ' ';
  }
  AppendHex(line, static_cast<uint32_t>(Crc64(line)));
  line += "\r\n";
  return line;
}

std::optional<BatchLine> BatchLine::Parse(std::string_view line) {
  if (!line.starts_with(kStart)) return std::nullopt;
  BatchLine parsed{};
  const char* at = line.begin() + kStart.size();
  for (uint64_t* number : {&parsed.position, &parsed.size, &parsed.checksum, &parsed.synced}) {
    at = std::from_chars(at, line.end(), *number, 16).ptr;
    if (at++ == line.end()) return std::nullopt;
  }
  // This also checks the line's own checksum.
  if (parsed.Format() != line) return std::nullopt;
  return parsed;
}

}  // namespace keybell
