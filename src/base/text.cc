#include "base/text.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

namespace keybell {
namespace {

constexpr std::string_view kEscapeLetters = "nrtba";
constexpr std::string_view kEscapedBytes = "\n\r\t\b\a";

bool IsSpace(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

char Take(std::string_view& rest) {
  const char c = rest.front();
  rest.remove_prefix(1);
  return c;
}

// `rest` starts after the backslash.
char TakeEscape(std::string_view& rest) {
  const char letter = Take(rest);
  unsigned char byte = 0;
  if (letter == 'x' && rest.size() >= 2 &&
      std::from_chars(rest.begin(), rest.begin() + 2, byte, 16).ptr == rest.begin() + 2) {
    rest.remove_prefix(2);
    return static_cast<char>(byte);
  }
  const size_t index = kEscapeLetters.find(letter);
  return index == std::string_view::npos ? letter : kEscapedBytes[index];
}

// `rest` starts after the opening quote.
bool TakeQuoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty()) {
    const char c = Take(rest);
    if (c == quote) return rest.empty() || IsSpace(rest.front());
    const bool escapes = c == '\\' && !rest.empty() && (quote == '"' || rest.front() == quote);
    word += escapes ? TakeEscape(rest) : c;
  }
  return false;
}

}  // namespace

std::string ToLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = ToLower(c);
  return lower;
}

std::string ToUpper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return upper;
}

std::optional<std::vector<std::string>> SplitWords(std::string_view line) {
  std::vector<std::string> words;
  while (true) {
    while (!line.empty() && IsSpace(line.front())) line.remove_prefix(1);
    if (line.empty()) return words;
    std::string& word = words.emplace_back();
    while (!line.empty() && !IsSpace(line.front())) {
      const char c = Take(line);
      if (c != '"' && c != '\'') {
        word += c;
      } else if (!TakeQuoted(line, c, word)) {
        return std::nullopt;
      }
    }
  }
}

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (const size_t index = kEscapedBytes.find(c); index != std::string_view::npos) {
      quoted += {'\\', kEscapeLetters[index]};
    } else if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (c >= ' ' && c <= '~') {
      quoted += c;
    } else {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return quoted + '"';
}

std::string QuoteStart(std::string_view text) {
  constexpr size_t kShown = 100;
  return Quote(text.substr(0, kShown)) + (text.size() > kShown ? "..." : "");
}

}  // namespace keybell
