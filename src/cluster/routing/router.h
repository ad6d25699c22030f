#pragma once

#include <memory>

#include "cluster/commons.h"
#include "engine/call.h"
#include "keyspace/slots.h"

namespace keybell::cluster {

// Lets this node run only what it may: it sends clients to the owners of their keys, keeps the
// slots of other shards dormant, and tells clients where the slots are.
//
// It adds the container row of CLUSTER, so it is made before the other parts.
class Router {
 public:
  Router(Engine& engine, Replication& replication, PubSub& pubsub, View& view);
  ~Router();

  // Divides the keyspace by slot, so call it before anything is stored.
  void Start();

  // Makes these slots, and no others, stand still: they are dormant, and whatever could read or
  // change them waits unstarted. Once they are let go it runs, or gets MOVED if the View shows that
  // they have gone. Call it between commands.
  void Hold(const SlotSet& slots);
  const SlotSet& held() const;

  // What the gate says of a command: nothing if it may run here.
  Status Admit(const Client& client, const Command& command, Args args);

 private:
  struct Parts;

  void Update();

  std::unique_ptr<Parts> parts_;
};

}  // namespace keybell::cluster
