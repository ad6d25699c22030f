#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "engine/command_table.h"

namespace keybell {

struct WrittenKey {
  int db;
  std::string_view name;
  bool only_leaves;  // the source of a rename or a move
};

// The keys that a write command can change, when `db` is the selected database.
void ForEachWrittenKey(int db, const Command& command, Args args,
                       FunctionRef<void(const WrittenKey&)> visit);

// The events that the command can raise with these arguments or cause by a deadline, but for those
// of deleting a key.
EventSet PossibleEvents(const Command& command, Args args, const WrittenKey& key);

}  // namespace keybell
