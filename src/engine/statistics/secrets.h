#pragma once

#include <string_view>
#include <vector>

#include "engine/command_table.h"
#include "engine/settings.h"
#include "resp/request_parser.h"

namespace keybell {

// A command's words as others may see them: "(redacted)" stands for each that may be a secret.
// A renamed command has its own name again.
std::vector<std::string_view> WithoutSecrets(const Command& command, Args args,
                                             const Settings& settings);

}  // namespace keybell
