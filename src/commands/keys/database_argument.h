#pragma once

#include <string_view>

#include "engine/call.h"

namespace keybell {

Result<Database*> ToDatabase(const Call& call, std::string_view number);

}  // namespace keybell
