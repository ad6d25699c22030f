#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "keyspace/entry.h"
#include "keyspace/event.h"
#include "keyspace/slots.h"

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

// Follows one write handle from start to end, with the values. Unlike an observer, it may add to
// feeds.
class Witness {
 public:
  // The whole value, if there is one, is about to be replaced.
  virtual void Replacing(Type type, const Value* value) = 0;
  // The key is about to go, by one of these events.
  virtual void Losing(Type type, const Value& value, EventSet causes) = 0;
  // `value` is null if the key is gone.
  virtual void Saw(const Change& change, const Value* value) = 0;
  // The handle has ended.
  virtual void Leave() = 0;

  ElementLog* element_log = nullptr;  // if it wants elements

 protected:
  ~Witness() = default;
};

// What an observer wants to hear. What nobody wants costs one predictable branch.
struct Interest {
  EventSet events;             // AfterChange
  bool elements = false;       // Change::elements
  bool before_change = false;  // BeforeChange
  bool witnesses = false;      // WitnessFor; only one observer may ask for this
};

// Everything that follows from a write hangs on these hooks. Only those around a flush may change
// the keyspace, and only for feeds.
class KeyspaceObserver {
 public:
  // The entry may be about to change or go.
  virtual void BeforeChange(const Database& /*db*/, const Entry& /*entry*/) {}
  virtual void AfterChange(const Change& /*change*/) {}
  // A handle is being opened, on a key that may be missing. Null if the key is of no interest.
  virtual Witness* WitnessFor(int /*db*/, std::string_view /*key*/, uint64_t /*hash*/) {
    return nullptr;
  }
  virtual bool MayEvict(const Database& /*db*/, const Entry& /*entry*/) { return true; }

  // Flushes and swaps change every key of a database at once, and raise no events.
  virtual void BeforeFlush(const Database& /*db*/) {}
  virtual void AfterFlush(const Database& /*db*/) {}
  virtual void AfterSwap(const Database& /*first*/, const Database& /*second*/) {}
  // Another shard now has these slots, and no change of their keys will be heard here.
  virtual void AfterSlotsLeft(const SlotSet& /*slots*/) {}

 protected:
  ~KeyspaceObserver() = default;
};

}  // namespace keybell
