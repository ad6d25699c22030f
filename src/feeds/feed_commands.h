#pragma once

namespace keybell {

class CommandTable;
class Feeds;

void AddFeedCommands(CommandTable& table, Feeds& feeds);

}  // namespace keybell
