#pragma once

#include <string_view>

#include "engine/call.h"

namespace keybell {

// The database with this number. `not_a_number` replaces the usual errors for one that is no int.
Result<Database*> ToDatabase(const Call& call, std::string_view number,
                             std::string_view not_a_number = {});

}  // namespace keybell
