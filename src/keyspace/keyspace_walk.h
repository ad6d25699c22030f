#pragma once

#include <vector>

#include "keyspace/keyspace.h"

namespace keybell {

// Takes a job through the stores that had keys when it began, whatever is flushed or swapped
// between its slices.
class KeyspaceWalk {
 public:
  explicit KeyspaceWalk(Keyspace& keyspace) : keyspace_(keyspace) {
    for (const Database& db : keyspace.databases()) {
      if (db.size() > 0) left_.push_back({&db.store(), db.index()});
    }
  }

  // Null at the end. Ask again in each slice. If one store has gone the next takes its place, and
  // `restarted` is called.
  EntryStore* Current(FunctionRef<void()> restarted) {
    for (; !left_.empty(); left_.pop_back(), restarted()) {
      Stop& stop = left_.back();
      for (int tried = 0; tried < keyspace_.database_count(); ++tried) {
        EntryStore& store = keyspace_.db(stop.db).store();
        if (&store == stop.store) return &store;
        stop.db = (stop.db + 1) % keyspace_.database_count();
      }
    }
    return nullptr;
  }
  void Next() { left_.pop_back(); }

 private:
  struct Stop {
    const EntryStore* store;  // only compared
    int db;                   // where it was last seen
  };

  Keyspace& keyspace_;
  std::vector<Stop> left_;
};

}  // namespace keybell
