#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace keybell {

// Reads and writes a variable as text, and does nothing else: `set` is also used to try a value
// out. An error gives the cause alone, without a code or a name.
struct SettingValue {
  std::function<std::string()> get;
  std::function<Status(std::string_view)> set;
};

// The variable must outlive the settings, and holds the default.
SettingValue IntegerValue(int64_t& variable, int64_t min, int64_t max);
// Takes units: 1k is 1000 and 1kb is 1024.
SettingValue BytesValue(size_t& variable, size_t min, size_t max);
SettingValue YesNoValue(bool& variable);
SettingValue TextValue(std::string& variable);
// The variable is an index into `names`, which must outlive the settings too.
SettingValue ChoiceValue(int& variable, std::span<const std::string_view> names);

// For a setting that no feature keeps a variable for: `bind` makes its value from one that it owns.
template <typename T, typename Bind>
SettingValue StandaloneValue(T initial, Bind bind) {
  const auto variable = std::make_shared<T>(std::move(initial));
  SettingValue value = bind(*variable);
  value.get = [variable, get = std::move(value.get)] { return get(); };
  return value;
}

Result<size_t> ParseBytes(std::string_view text);

enum SettingFlag : uint8_t {
  kFixed = 1 << 0,      // only at start-up
  kManyWords = 1 << 1,  // a file gives it as several words, which `set` gets joined by spaces
  kSecret = 1 << 2,     // its value is never logged or echoed in an error
  kProtected = 1 << 3,  // closed to clients unless enable-protected-configs allows it
  kFileOnly = 1 << 4,   // a directive of files and flags, which CONFIG does not know
  kNoEffect = 1 << 5,   // only stored and read back
  kUnbuilt = 1 << 6,    // takes only the value that leaves its feature off
  kAddsUp = 1 << 7,     // further lines of a file add to the first, until one is empty
};

struct Setting {
  std::string_view name;
  SettingValue value;
  std::string_view summary;
  uint8_t flags = 0;
  // Puts a new value into effect, once all that change together are set. After an error they are
  // all set back, and this is called again.
  std::function<Status()> apply = {};
  std::string_view alias = {};
};

// The one table behind config files, flags and CONFIG. Each feature adds its own rows.
class Settings {
 public:
  struct Row : Setting {
    bool Has(uint8_t any_of_these_flags) const { return (flags & any_of_these_flags) != 0; }

    std::string default_value;
  };
  struct Assignment {
    const Row* setting;
    std::string_view value;
  };
  struct Refusal {
    const Row* setting = nullptr;
    Status cause;
  };

  // No other may have its name.
  void Add(Setting setting);

  // Has a setting that is yet to be added take only values that pass `check`.
  void Constrain(std::string_view name, std::function<Status()> check);

  // By name or alias, in any case.
  const Row* Find(std::string_view name) const;
  const std::vector<Row>& all() const { return rows_; }

  // Sets and applies all of them, or none.
  static Refusal Change(std::span<const Assignment> assignments);

 private:
  std::vector<Row> rows_;
  std::vector<std::pair<std::string_view, std::function<Status()>>> constraints_;
};

}  // namespace keybell
