#pragma once

#include <string_view>
#include <vector>

#include "engine/command_table.h"

namespace keybell {

// A command's ACL categories, without the "@", in the order in which Redis lists them.
std::vector<std::string_view> CategoriesOf(const Command& command);

// The categories that the table's commands have, without the "@".
std::vector<std::string_view> CategoriesIn(const CommandTable& table);
// Takes lower case. Those of absent commands count too.
bool IsCategory(std::string_view name, const CommandTable& table);
bool IsInCategory(const Command& command, std::string_view category);

}  // namespace keybell
