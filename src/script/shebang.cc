#include "script/shebang.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/text.h"

namespace keybell {
namespace {

Result<uint8_t> ParseFlags(std::string_view list) {
  uint8_t flags = 0;
  for (size_t start = 0; !list.empty() && start <= list.size();) {
    const std::string_view name = list.substr(start, list.find(',', start) - start);
    const auto flag = FindScriptFlag(name);
    if (!flag) return Error("ERR Unexpected flag in script shebang: {}", name);
    flags |= *flag;
    start += name.size() + 1;
  }
  return flags;
}

}  // namespace

std::optional<ScriptFlag> FindScriptFlag(std::string_view name) {
  const auto* found = std::ranges::find(kScriptFlagNames, name);
  if (found == std::end(kScriptFlagNames)) return std::nullopt;
  return static_cast<ScriptFlag>(1 << (found - kScriptFlagNames));
}

Result<ScriptSource> ScriptSource::Parse(std::string_view code) {
  constexpr std::string_view kFlags = "flags=";
  if (!code.starts_with("#!")) return ScriptSource{kUndeclared, code};
  const size_t line_end = code.find('\n');
  if (line_end == std::string_view::npos) return Error("ERR Invalid script shebang");
  const auto words = SplitWords(code.substr(0, line_end));
  if (!words) return Error("ERR Invalid engine in script shebang");
  if (words->front() != "#!lua") {
    return Error("ERR Unexpected engine in script shebang: {}", words->front());
  }
  ScriptSource source{0, code.substr(line_end)};
  for (const std::string_view word : std::span(*words).subspan(1)) {
    if (!word.starts_with(kFlags)) return Error("ERR Unknown lua shebang option: {}", word);
    KB_TRY(const uint8_t flags, ParseFlags(word.substr(kFlags.size())));
    source.flags |= flags;
  }
  return source;
}

Result<LibrarySource> LibrarySource::Parse(std::string_view code) {
  constexpr std::string_view kName = "name=";
  if (!code.starts_with("#!")) return Error("ERR Missing library metadata");
  const size_t line_end = code.find('\n');
  const auto words = SplitWords(code.substr(0, line_end));
  if (line_end == std::string_view::npos || !words) return Error("ERR Invalid library metadata");
  std::optional<std::string_view> name;
  for (const std::string_view word : std::span(*words).subspan(1)) {
    if (!EqualsIgnoringCase(word.substr(0, kName.size()), kName)) {
      return Error("ERR Invalid metadata value given: {}", word);
    }
    if (name) return Error("ERR Invalid metadata value, name argument was given multiple times");
    name = word.substr(kName.size());
  }
  if (!name) return Error("ERR Library name was not given");
  KB_TRY(CheckName(*name));
  const std::string_view engine = std::string_view(words->front()).substr(2);
  if (!EqualsIgnoringCase(engine, "lua")) return Error("ERR Engine '{}' not found", engine);
  return LibrarySource{std::string(*name), code.substr(line_end)};
}

Status CheckName(std::string_view name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!name.empty() && std::ranges::all_of(name, is_allowed)) return Ok();
  return Error(
      "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least "
      "one character long");
}

}  // namespace keybell
