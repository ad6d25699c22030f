#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "keyspace/slots.h"

namespace keybell::cluster {

// What a move of slots needs of feeds. A partition's stream travels like any other key. Call these
// on a primary in office; what they change joins the journal's present unit.
class FeedHandoff {
 public:
  // On the source, once the slots are held: what the target must know besides their keys.
  virtual std::string Describe(const SlotSet& slots) = 0;
  // On the target, after the last key and before it vouches for them. From then on it has a
  // partition of every feed under `home`, whose IDs go on above the source's, and partitions that
  // came with the slots are sealed feeds.
  virtual Status Receive(std::string_view description, std::string_view home) = 0;
  // Before the keys of slots that are not this shard's are deleted: those among them that are
  // partitions become plain streams.
  virtual void Release(const SlotSet& slots) = 0;
  // Whether a sealed partition is still kept under that home.
  virtual bool KeepsSealed(std::string_view home) = 0;

 protected:
  ~FeedHandoff() = default;
};

}  // namespace keybell::cluster
