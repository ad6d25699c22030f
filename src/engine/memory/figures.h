#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/allocator.h"
#include "engine/engine.h"

namespace keybell {

// Where the memory is now, in bytes.
struct MemoryFigures {
  size_t overhead() const {
    return startup + clients + replicas + journal + other_buffers + indexes;
  }
  size_t dataset() const { return used > overhead() ? used - overhead() : 0; }
  size_t beyond_startup() const { return used > startup ? used - startup : 0; }
  size_t allocated() const { return used > unmade_copies ? used - unmade_copies : 0; }

  size_t used = 0;
  size_t data = 0;  // what counts toward maxmemory
  size_t peak = 0;
  int64_t peak_unix_seconds = 0;
  size_t resident = 0;
  PageUse pages;

  size_t startup = 0;
  size_t unmade_copies = 0;
  size_t clients = 0;
  size_t replicas = 0;
  size_t journal = 0;
  size_t other_buffers = 0;  // the tracking table, the backlog, TLS and the like
  size_t indexes = 0;        // of keys and deadlines
};

// Remembers what cannot be measured later.
class MemoryWatch {
 public:
  explicit MemoryWatch(Engine& engine);

  // Call at each turn of the loop.
  void Observe();
  MemoryFigures Measure();
  // Call when pages have been given back.
  void Forget() { reading_.reset(); }

 private:
  // What only the kernel and the allocator know, and are slow to tell.
  struct Reading {
    int64_t time;
    size_t used;
    uint64_t freed;
    size_t resident;
    PageUse pages;
  };

  const Reading& RecentReading();

  Engine& engine_;
  bool started_ = false;
  size_t startup_;
  size_t peak_ = 0;
  int64_t peak_unix_seconds_ = 0;
  std::optional<Reading> reading_;
};

}  // namespace keybell
