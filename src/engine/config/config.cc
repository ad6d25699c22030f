#include "engine/config/config.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/glob.h"
#include "base/text.h"
#include "engine/engine.h"

namespace keybell {
namespace {

constexpr std::string_view kProtectionSetting = "enable-protected-configs";
constexpr std::string_view kProtectionChoices[] = {"no", "yes", "local"};

const Settings::Row* FindForClient(const Settings& settings, std::string_view name) {
  const Settings::Row* setting = settings.Find(name);
  return setting == nullptr || setting->Has(kFileOnly) ? nullptr : setting;
}

// CONFIG GET pattern [pattern ...]
Status Get(Call& call) {
  struct Match {
    std::string_view spelling;  // a name that is given whole comes back in the client's letter case
    const Settings::Row* setting;
  };
  const Settings& settings = call.engine.settings();
  std::map<std::string, Match> matches;
  for (const std::string_view pattern : call.args_from(2)) {
    if (pattern.find_first_of("*?[") == std::string_view::npos) {
      if (const auto* setting = FindForClient(settings, pattern)) {
        matches.try_emplace(ToLower(pattern), Match{pattern, setting});
      }
      continue;
    }
    KB_TRY(const Glob glob, Glob::Compile(ToLower(pattern)));
    for (const Settings::Row& setting : settings.all()) {
      for (const std::string_view name : {setting.name, setting.alias}) {
        if (name.empty() || setting.Has(kFileOnly) || !glob.Matches(name)) continue;
        matches.try_emplace(std::string(name), Match{name, &setting});
      }
    }
  }
  call.reply.Map(matches.size());
  for (const auto& [name, match] : matches) {
    call.reply.Bulk(match.spelling);
    call.reply.Bulk(match.setting->value.get());
  }
  return Ok();
}

Status SetFailed(std::string_view name, std::string_view cause) {
  return Error("ERR CONFIG SET failed (possibly related to argument '{}') - {}", name, cause);
}

// CONFIG SET name value [name value ...]
Status Set(Call& call) {
  if (call.args.size() % 2 != 0) return Error(kSyntaxError);
  const Settings& settings = call.engine.settings();
  std::vector<Settings::Assignment> assignments;
  std::vector<std::string> names;  // a name and its alias are not duplicates
  for (Args pair = call.args_from(2); !pair.empty(); pair = pair.subspan(2)) {
    const std::string_view name = pair[0];
    const Settings::Row* setting = FindForClient(settings, name);
    if (setting == nullptr) {
      return Error("ERR Unknown option or number of arguments for CONFIG SET - '{}'", name);
    }
    if (setting->Has(kFixed)) return SetFailed(name, "can't set immutable config");
    if (setting->Has(kProtected) && !IsOpenTo(settings, kProtectionSetting, call.client)) {
      return SetFailed(name, "can't set protected config");
    }
    if (std::ranges::count(names, ToLower(name)) > 0) return SetFailed(name, "duplicate parameter");
    names.push_back(ToLower(name));
    assignments.push_back({setting, pair[1]});
  }
  const Settings::Refusal refusal = Settings::Change(assignments);
  if (refusal.setting == nullptr) return call.reply.Ok();
  const auto refused =
      std::ranges::find(assignments, refusal.setting, &Settings::Assignment::setting);
  return SetFailed(names[refused - assignments.begin()], refusal.cause.message());
}

// CONFIG RESETSTAT
Status ResetStatistics(Call& call) {
  call.engine.info().Reset();
  return call.reply.Ok();
}

constexpr uint32_t kFlags = kAdmin | kNoScript | kLoading | kStale;

// clang-format off
constexpr CommandRow kRows[] = {
    {"config", nullptr, -2, 0, {}, {},
     "Reads and changes the server's settings."},
    {"config|get", Get, -3, kFlags, {}, {},
     "Gives the settings whose names match any of the patterns."},
    {"config|set", Set, -4, kFlags, {}, {},
     "Changes settings: all that are given, or none."},
    {"config|resetstat", ResetStatistics, 2, kFlags, {}, {},
     "Sets the counters of INFO back to zero."},
};
// clang-format on

}  // namespace

SettingValue OpennessValue() {
  return StandaloneValue(0, [](int& choice) { return ChoiceValue(choice, kProtectionChoices); });
}

bool IsOpenTo(const Settings& settings, std::string_view name, const Client& client) {
  const std::string choice = settings.Find(name)->value.get();
  return choice == "yes" || (choice == "local" && client.peer.on_this_host);
}

void AddConfig(Engine& engine) {
  engine.commands().Add(Group::kServer, kRows);
  Settings& settings = engine.settings();
  settings.Add(
      {kProtectionSetting, OpennessValue(),
       "Which clients may change protected settings: no, yes, or local for those on this host.",
       kFixed});
  AddInertSettings(settings);
  AddUnbuiltSettings(settings);
}

}  // namespace keybell
