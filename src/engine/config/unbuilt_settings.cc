#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "engine/config/config.h"

namespace keybell {
namespace {

using Words = std::vector<std::string>;

bool Never(const Words&) { return false; }
bool IsEmpty(const Words& words) { return words.empty(); }
bool IsNo(const Words& words) { return words == Words{"no"}; }

bool IsZero(const Words& words) {
  if (words.size() != 1) return false;
  const Result<size_t> number = ParseBytes(words[0]);
  return number.ok() && *number == 0;
}

struct Unbuilt {
  std::string_view name;
  std::string_view off;
  bool (*is_harmless)(const Words& in_lower_case);
  std::string_view feature;
  uint8_t flags = 0;
};

// Neglecting one of these would lose data or weaken security. A feature that is built deletes its
// rows.
constexpr Unbuilt kUnbuiltSettings[] = {
    {"import-mode", "no", IsNo, "import mode"},
    {"sentinel", "", Never, "Sentinel mode", kFileOnly | kManyWords},
    {"rdma-port", "0", IsZero, "RDMA"},
    {"unixsocketgroup", "", IsEmpty, "choice of the socket file's group", kFixed},
    {"socket-mark-id", "0", IsZero, "socket marks", kFixed},
};

// The refusal waits for `apply`, so that a later line or a flag can switch off what a file asks
// for.
Setting MakeSetting(const Unbuilt& row) {
  const auto asked_for = std::make_shared<bool>(false);
  const auto set = [&row, asked_for](std::string_view text) {
    const auto words = SplitWords(ToLower(text));
    // Lines that only files have add up, instead of replacing each other.
    *asked_for = !words || !row.is_harmless(*words) || (*asked_for && (row.flags & kFileOnly) != 0);
    return Ok();
  };
  const auto apply = [&row, asked_for] {
    if (!*asked_for) return Ok();
    if ((row.flags & kFileOnly) != 0) return Error("Keybell has no {}", row.feature);
    return Error("Keybell has no {}, so the value must be {}", row.feature, Quote(row.off));
  };
  const auto get = [&row] { return std::string(row.off); };
  return {row.name, {get, set}, row.feature, static_cast<uint8_t>(row.flags | kUnbuilt), apply};
}

}  // namespace

void AddUnbuiltSettings(Settings& settings) {
  for (const Unbuilt& row : kUnbuiltSettings) settings.Add(MakeSetting(row));
}

}  // namespace keybell
