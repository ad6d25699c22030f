#include "engine/call.h"

#include <algorithm>

#include "base/memory.h"
#include "engine/blocking.h"
#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "engine/transactions.h"

namespace keybell {

Random& Call::random() const { return engine.random(); }

size_t Call::max_string_size() const {
  // A log may have been written under the highest setting.
  if (engine.keyspace().overdue() == Overdue::kKeep) return UINT32_MAX;
  return engine.clients().max_bulk_size();
}

size_t Call::memory_left(size_t held) const {
  return std::min(AvailableMemory(), engine.memory_limit().RoomFor(client, held));
}

SharedBlock Call::HandOver(std::string_view argument) const {
  const bool was_queued = client.in_transaction && client.transaction != nullptr;
  return was_queued ? Transactions::HandOver(client, argument) : client.input.HandOver(argument);
}

void Call::LogAs(Args effect) const {
  if (logging()) journal->Describe(db.index(), effect);
}

void Call::LogSoFar() const {
  if (logging()) journal->EndCommand(db.index(), args);
}

void Call::LogAhead() const {
  if (logging()) journal->Anticipate(db.index(), args);
}

bool Call::may_block() const { return !client.in_transaction && client.caller == nullptr; }

Status Call::Block(const Wait& wait) const { return engine.blocking().Block(*this, wait); }

}  // namespace keybell
