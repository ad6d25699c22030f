#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/directives.h"
#include "base/result.h"
#include "engine/settings.h"

namespace keybell {

// The directives of one config file's text, with `include` left as it is.
Result<std::vector<Directive>> ParseConfig(std::string_view text, const std::string& file);

// `text` with the fewest changes that make it give the settings' present values. `directives` are
// all that it gives now, in order, those of included files too; its own name `file`.
std::string RewriteConfig(std::string_view text, const std::string& file,
                          std::span<const Directive> directives, const Settings& settings);

// A value as it is written after the setting's name.
std::string SpellValue(const Setting& setting, std::string_view value);

}  // namespace keybell
