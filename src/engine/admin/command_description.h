#pragma once

#include <cstdint>

#include "engine/command_table.h"
#include "resp/reply.h"

namespace keybell {

// One element of COMMAND INFO.
void WriteCommandInfo(Reply reply, const Command& command);
// One name and its value in COMMAND DOCS.
void WriteCommandDocs(Reply reply, const Command& command);
void WriteKeyFlags(Reply reply, uint16_t flags);

}  // namespace keybell
