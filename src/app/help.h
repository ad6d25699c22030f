#pragma once

#include <string>

#include "engine/settings.h"

namespace keybell {

// What --help prints: the usage, and every setting with its default.
std::string HelpText(const Settings& settings);

}  // namespace keybell
