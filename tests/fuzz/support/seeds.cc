#include "support/seeds.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/numbers.h"
#include "support/target.h"

namespace keybell {
namespace {

constexpr size_t kMostExpanded = 300 * kKiB;

std::vector<std::string> FilesIn(const std::string& folder) {
  const std::filesystem::directory_iterator entries(KEYBELL_ROOT "/tests/" + folder);
  std::vector<std::string> files;
  for (const auto& path : std::set<std::filesystem::path>(begin(entries), end(entries))) {
    std::string& bytes = files.emplace_back(std::filesystem::file_size(path), '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  }
  return files;
}

std::string ExpandBraces(std::string_view inside) {
  std::string expanded;
  const size_t star = inside.rfind('*');
  if (const size_t colon = inside.find(": "); colon != std::string_view::npos) {
    for (const auto& each : ForEachNumber(inside.substr(0, colon), inside.substr(colon + 1))) {
      expanded += each;
    }
  } else if (star != std::string_view::npos && star > 0) {
    uint64_t left = ParseUnsigned(inside.substr(star + 1)).value_or(0);
    for (; left > 0 && expanded.size() < kMostExpanded; --left) expanded += inside.substr(0, star);
  }
  return expanded.empty() ? "{" + std::string(inside) + "}" : expanded;
}

}  // namespace

std::vector<std::string> SeedsOf(std::string_view name) {
  return FilesIn("fuzz/seeds/" + std::string(name));
}

std::vector<std::string> WrittenCommands() {
  constexpr size_t kEnough = 1000;
  constexpr int kDatabases = 16;
  std::vector<std::string> texts;
  for (const std::string& file : FilesIn("differential/cases")) {
    texts.emplace_back();
    int cases = 0;
    for (std::string_view rest = file; !rest.empty();) {
      const std::string_view line = TakeUntil(rest, "\n");
      if (line.starts_with("==")) {
        if (texts.back().size() > kEnough) texts.emplace_back();
        if (!texts.back().empty()) {
          texts.back().append("SELECT ").append(std::to_string(++cases % kDatabases)).append("\n");
        }
      } else if (!line.empty() && !line.starts_with('#')) {
        texts.back().append(line.substr(0, line.find(" =>"))).append("\n");
      }
    }
  }
  return texts;
}

std::string Expand(std::string_view line) {
  std::string expanded;
  while (expanded.size() < kMostExpanded) {
    const size_t close = line.find('}');
    if (close == std::string_view::npos) break;
    const size_t open = line.rfind('{', close);
    if (open == std::string_view::npos) {
      expanded += line.substr(0, close + 1);
    } else {
      expanded += line.substr(0, open);
      expanded += ExpandBraces(line.substr(open + 1, close - open - 1));
    }
    line.remove_prefix(close + 1);
  }
  return expanded.append(line);
}

std::vector<std::string> ForEachNumber(std::string_view range, std::string_view text) {
  constexpr size_t kMostNumbers = 600;
  const uint64_t first = ParseUnsigned(TakeUntil(range, "..")).value_or(1);
  const uint64_t last = ParseUnsigned(range).value_or(0);
  std::vector<std::string> texts;
  for (uint64_t number = first; number <= last && texts.size() < kMostNumbers; ++number) {
    std::string& each = texts.emplace_back();
    for (const char c : text) c == '#' ? each += std::to_string(number) : each += c;
    if (texts.size() * each.size() > kMostExpanded) break;
  }
  return texts;
}

}  // namespace keybell
