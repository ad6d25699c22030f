#pragma once

#include <cstddef>
#include <string_view>

#include "resp/reply.h"

namespace keybell {

// A syntax line, as the `arguments` of COMMAND DOCS.
void WriteArguments(Reply reply, std::string_view syntax, size_t key_specs);

}  // namespace keybell
