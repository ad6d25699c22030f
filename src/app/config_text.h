#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/directives.h"
#include "base/result.h"
#include "engine/settings.h"

namespace keybell {

// The lines of a text file, without their indentation, ends and byte-order marks.
Result<std::vector<std::string>> LinesOf(std::string_view text, const std::string& file);

// Replaces lines by their numbers, or removes them for an empty text, and adds others at the end.
std::string EditLines(std::string_view text, const std::map<size_t, std::string>& changes,
                      std::vector<std::string> additions);

// The directives of one config file's text, with `include` left as it is.
Result<std::vector<Directive>> ParseConfig(std::string_view text, const std::string& file);

// `text` with the fewest changes that make it give the settings' present values. `directives` are
// all that it gives now, in order, those of included files too; its own name `file`.
std::string RewriteConfig(std::string_view text, const std::string& file,
                          std::span<const Directive> directives, const Settings& settings);

// A value as it is written after the setting's name.
std::string SpellValue(const Setting& setting, std::string_view value);

}  // namespace keybell
