#pragma once

namespace keybell {

class CommandTable;
class PubSub;

void AddPubSubCommands(CommandTable& table, PubSub& pubsub);

}  // namespace keybell
