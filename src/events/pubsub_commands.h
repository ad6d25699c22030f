#pragma once

#include <string_view>

#include "base/result.h"

namespace keybell {

class CommandTable;
class PubSub;

// Whether a client may subscribe to it.
Status CheckPattern(std::string_view pattern);

void AddPubSubCommands(CommandTable& table, PubSub& pubsub);

}  // namespace keybell
