#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "keyspace/entry.h"
#include "keyspace/event.h"

namespace keybell {

class Database;

// One thing that happened to one key. The views last as long as the call that passes it.
struct Change {
  Event event;
  Type type;
  int db;
  std::string_view key;
  // The deadline that was set or that passed, for the events that concern one. A `del` has it when
  // the deadline that a command set was already past.
  int64_t deadline = kNever;
  // The other key of a rename, move or copy.
  std::string_view other;
  // The elements that were touched, if any observer asked for them.
  std::span<const std::string_view> elements;
};

// What an observer wants to hear. What nobody wants costs one predictable branch.
struct Interest {
  EventSet events;             // AfterChange
  bool elements = false;       // Change::elements
  bool before_change = false;  // BeforeChange
};

// Everything that follows from a write hangs on these hooks. They must not change the keyspace.
class KeyspaceObserver {
 public:
  // The entry may be about to change or go.
  virtual void BeforeChange(const Database& /*db*/, const Entry& /*entry*/) {}
  virtual void AfterChange(const Change& /*change*/) {}
  virtual bool MayEvict(const Database& /*db*/, const Entry& /*entry*/) { return true; }

  // These two change every key of a database at once, and raise no events.
  virtual void BeforeFlush(const Database& /*db*/) {}
  virtual void AfterSwap(const Database& /*first*/, const Database& /*second*/) {}

 protected:
  ~KeyspaceObserver() = default;
};

}  // namespace keybell
