#pragma once

#include <string_view>
#include <vector>

#include "engine/command_table.h"

namespace keybell {

// A command's ACL categories, without the "@", in the order in which Redis lists them.
std::vector<std::string_view> CategoriesOf(const Command& command);

}  // namespace keybell
