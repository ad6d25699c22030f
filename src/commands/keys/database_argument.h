#pragma once

#include <string_view>

#include "engine/call.h"

namespace keybell {

Result<Database*> ToDatabase(const Call& call, std::string_view number);

// Refuses the command in a cluster, which has only one.
Status CheckHasDatabases(const Call& call);

}  // namespace keybell
