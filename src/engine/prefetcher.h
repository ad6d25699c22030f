#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/request.h"
#include "keyspace/keyspace.h"

namespace keybell {

// Takes the cache misses of a batch of commands side by side, before any of them runs: all their
// buckets, then their entries, then the elements that they name. It changes nothing.
class Prefetcher {
 public:
  void Warm(std::span<const Request> requests, Keyspace& keyspace);

 private:
  // More than this would push the first ones out of the cache again.
  static constexpr size_t kMaxKeys = 1024;

  struct KeyProbe {
    const HashTable<Entry>* table;
    uint64_t hash;
  };
  struct ElementProbe {
    KeyProbe key_probe;
    const DeadlineIndex* deadlines;
    std::string_view key;
    std::string_view element;  // null if the command may use any
    const Object* object = nullptr;
    uint64_t memo = 0;
  };

  void Gather(const Request& request, EntryStore& store);
  void WarmElements();

  std::vector<KeyProbe> keys_;
  std::vector<ElementProbe> elements_;
};

}  // namespace keybell
