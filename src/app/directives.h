#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/settings.h"

namespace keybell {

// One line of a config file, or one flag.
struct Directive {
  // Says where it stands, and never what its values are.
  Status Refuse(std::string_view cause) const;

  std::string name;  // in lower case
  std::vector<std::string> values;
  std::string file;  // empty for a flag
  size_t line = 0;   // from 1
};

// Gives the setting's variable the directive's value, without putting that into effect. It is
// `repeated` if an earlier directive has set it.
Status Assign(const Settings::Row& setting, const Directive& directive, bool repeated);

// Assigns them all, in order, and then puts each setting's last value into effect.
Status Configure(const Settings& settings, std::span<const Directive> directives);

}  // namespace keybell
