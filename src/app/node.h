#pragma once

#include <cstdint>
#include <memory>

#include "base/clock.h"
#include "engine/engine.h"

namespace keybell {

class Feeds;
class PubSub;

// An engine with every feature that needs no network.
class Node {
 public:
  Node(const Clock& clock, uint64_t random_seed);
  ~Node();

  Engine& engine() { return engine_; }
  Feeds& feeds();
  PubSub& pubsub();

 private:
  struct Features;

  Engine engine_;
  std::unique_ptr<Features> features_;
};

}  // namespace keybell
