#pragma once

#include <string_view>

#include "engine/command_table.h"

namespace keybell {

// Greeting, logging in and leaving.
void AddConnectionCommands(CommandTable& table);

// What a client says of itself is one word of printable ASCII, so that CLIENT LIST can be parsed.
// The error begins with `what`.
Status CheckClientLabel(std::string_view label, std::string_view what = "Client names");

}  // namespace keybell
