#include "storage/manifest.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/numbers.h"
#include "base/text.h"

namespace keybell {
namespace {

constexpr std::string_view kBaseSuffix = ".base.rdb";
constexpr std::string_view kIncrementSuffix = ".incr.aof";

constexpr std::string_view kChecksumStart = "#KB1 ";

// Without it, a flipped bit or a lost line would silently leave out a part.
std::string ChecksumLine(std::string_view rest) {
  return fmt::format("{}{:x}\n", kChecksumStart, Crc64(rest));
}

Status AddLine(Manifest& manifest, std::string_view line) {
  const auto words = SplitWords(line);
  if (!words || words->size() % 2 != 0) return Error("expected pairs of words");
  if (words->empty()) return Ok();
  const auto field = [&](std::string_view name) -> std::string {
    for (size_t i = 0; i < words->size(); i += 2) {
      if (EqualsIgnoringCase((*words)[i], name)) return (*words)[i + 1];
    }
    return "";
  };
  const std::string name = field("file");
  const std::string type = field("type");
  const auto sequence = ParseUnsigned(field("seq"));
  if (name.empty() || !sequence) return Error("expected a file and a seq");
  if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    return Error("the file must be in the manifest's folder");
  }
  if (type != "h" && std::ranges::count(manifest.names(), name) > 0) {
    return Error("{} is listed twice", Quote(name));
  }
  if (type == "b") {
    if (manifest.base) return Error("a second base");
    manifest.base = {name, *sequence};
  } else if (type == "i") {
    if (!manifest.increments.empty() && manifest.increments.back().sequence >= *sequence) {
      return Error("the increments are out of order");
    }
    manifest.increments.push_back({name, *sequence});
  } else if (type != "h") {  // history: waiting to be deleted
    return Error("unknown type {}", Quote(type));
  }
  return Ok();
}

std::string Line(const Manifest::Part& part, char type) {
  const std::string quoted = Quote(part.name);
  const bool plain =
      quoted.size() == part.name.size() + 2 && quoted.find_first_of(" '") == std::string::npos;
  return fmt::format("file {} seq {} type {}\n", plain ? part.name : quoted, part.sequence, type);
}

Manifest::Part NextPart(const Manifest& manifest, const std::string& stem, uint64_t sequence,
                        std::string_view suffix) {
  const std::vector<std::string> taken = manifest.names();
  while (true) {
    Manifest::Part part{fmt::format("{}.{}{}", stem, ++sequence, suffix)};
    part.sequence = sequence;
    if (std::ranges::find(taken, part.name) == taken.end()) return part;
  }
}

}  // namespace

Result<Manifest> Manifest::Parse(std::string_view text) {
  // Ours is never empty, and Redis refuses one that is.
  if (text.empty()) return Error("it is empty");
  if (text.starts_with(kChecksumStart) &&
      !text.starts_with(ChecksumLine(text.substr(text.find('\n') + 1)))) {
    return Error(
        "it does not match the checksum in its first line, which an edit by hand must delete");
  }
  Manifest manifest;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.starts_with('#')) continue;
    if (const Status added = AddLine(manifest, line); !added.ok()) {
      return Error("line {}: {}", number, added.message());
    }
  }
  return manifest;
}

bool Manifest::IsOfLaterFormat(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (line.starts_with("#KB") && line.size() > 3 && line[3] > '1' && line[3] <= '9') return true;
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return false;
}

std::string Manifest::Format() const {
  std::string text = base ? Line(*base, 'b') : "";
  for (const Part& increment : increments) text += Line(increment, 'i');
  if (text.empty()) text = "# The first base is not written yet.\n";
  return ChecksumLine(text) + text;
}

Manifest::Part Manifest::NextBase(const std::string& stem) const {
  return NextPart(*this, stem, base ? base->sequence : 0, kBaseSuffix);
}

Manifest::Part Manifest::NextIncrement(const std::string& stem) const {
  return NextPart(*this, stem, increments.empty() ? 0 : increments.back().sequence,
                  kIncrementSuffix);
}

bool Manifest::IsPartName(std::string_view name, const std::string& stem) {
  if (!name.starts_with(stem + ".")) return false;
  name.remove_prefix(stem.size() + 1);
  const size_t dot = std::min(name.find('.'), name.size());
  const std::string_view suffix = name.substr(dot);
  return ParseUnsigned(name.substr(0, dot)) &&
         (suffix == kBaseSuffix || suffix == ".base.aof" || suffix == kIncrementSuffix);
}

std::vector<std::string> Manifest::names() const {
  std::vector<std::string> names;
  if (base) names.push_back(base->name);
  for (const Part& increment : increments) names.push_back(increment.name);
  return names;
}

}  // namespace keybell
