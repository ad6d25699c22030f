#include "engine/settings.h"

#include <array>
#include <utility>

#include "base/bytes.h"
#include "base/check.h"
#include "base/numbers.h"
#include "base/text.h"

namespace keybell {
namespace {

template <typename Number>
SettingValue NumberValue(Number& variable, Number min, Number max,
                         Result<Number> (*parse)(std::string_view)) {
  return {[&variable] { return std::to_string(variable); },
          [&variable, min, max, parse](std::string_view text) -> Status {
            KB_TRY(const Number value, parse(text));
            if (value < min || value > max) {
              return Error("argument must be between {} and {} inclusive", min, max);
            }
            variable = value;
            return Ok();
          }};
}

Result<int64_t> ParseSettingInteger(std::string_view text) {
  if (const auto value = ParseInteger(text)) return *value;
  return Error("argument couldn't be parsed into an integer");
}

Settings::Refusal SetAndApply(std::span<const Settings::Assignment> assignments) {
  for (const auto& [setting, value] : assignments) {
    if (Status set = setting->value.set(value); !set.ok()) return {setting, std::move(set)};
  }
  for (const auto& [setting, value] : assignments) {
    if (!setting->apply) continue;
    if (Status applied = setting->apply(); !applied.ok()) return {setting, std::move(applied)};
  }
  return {};
}

}  // namespace

Result<size_t> ParseBytes(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, size_t>, 8> kUnits = {
      {{"", 1},
       {"b", 1},
       {"k", 1000},
       {"kb", kKiB},
       {"m", 1'000'000},
       {"mb", kMiB},
       {"g", 1'000'000'000},
       {"gb", kGiB}}};
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  const auto count = ParseUnsigned(digits);
  for (const auto& [unit, size] : kUnits) {
    size_t bytes = 0;
    if (count && EqualsIgnoringCase(text.substr(digits.size()), unit) &&
        !__builtin_mul_overflow(*count, size, &bytes)) {
      return bytes;
    }
  }
  return Error("argument must be a memory value");
}

SettingValue IntegerValue(int64_t& variable, int64_t min, int64_t max) {
  return NumberValue(variable, min, max, ParseSettingInteger);
}

SettingValue BytesValue(size_t& variable, size_t min, size_t max) {
  return NumberValue(variable, min, max, ParseBytes);
}

SettingValue YesNoValue(bool& variable) {
  return {[&variable] { return std::string(variable ? "yes" : "no"); },
          [&variable](std::string_view text) {
            const bool yes = EqualsIgnoringCase(text, "yes");
            if (!yes && !EqualsIgnoringCase(text, "no"))
              return Error("argument must be 'yes' or 'no'");
            variable = yes;
            return Ok();
          }};
}

SettingValue TextValue(std::string& variable) {
  return {[&variable] { return variable; },
          [&variable](std::string_view text) {
            variable = text;
            return Ok();
          }};
}

SettingValue ChoiceValue(int& variable, std::span<const std::string_view> names) {
  return {[&variable, names] { return std::string(names[variable]); },
          [&variable, names](std::string_view text) {
            std::string listed;
            for (size_t i = 0; i < names.size(); ++i) {
              if (EqualsIgnoringCase(text, names[i])) {
                variable = static_cast<int>(i);
                return Ok();
              }
              listed.append(i == 0 ? "" : ", ").append(names[i]);
            }
            return Error("argument(s) must be one of the following: {}", listed);
          }};
}

void Settings::Add(Setting setting) {
  KB_CHECK(Find(setting.name) == nullptr);
  for (const auto& [name, check] : constraints_) {
    if (name != setting.name) continue;
    setting.apply = [first = check, then = std::move(setting.apply)]() -> Status {
      KB_TRY(first());
      return then ? then() : Ok();
    };
  }
  std::string default_value = setting.value.get();
  rows_.push_back({std::move(setting), std::move(default_value)});
}

void Settings::Constrain(std::string_view name, std::function<Status()> check) {
  constraints_.emplace_back(name, std::move(check));
}

const Settings::Row* Settings::Find(std::string_view name) const {
  for (const Row& row : rows_) {
    if (EqualsIgnoringCase(name, row.name)) return &row;
    if (!row.alias.empty() && EqualsIgnoringCase(name, row.alias)) return &row;
  }
  return nullptr;
}

Settings::Refusal Settings::Change(std::span<const Assignment> assignments) {
  std::vector<std::string> old_values;
  old_values.reserve(assignments.size());
  std::vector<Assignment> undo;
  for (const Assignment& assignment : assignments) {
    undo.push_back({assignment.setting, old_values.emplace_back(assignment.setting->value.get())});
  }
  Refusal refusal = SetAndApply(assignments);
  if (refusal.setting != nullptr) SetAndApply(undo);
  return refusal;
}

}  // namespace keybell
