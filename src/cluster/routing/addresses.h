#pragma once

#include <string_view>

#include "cluster/topology.h"

namespace keybell {

struct Client;
class Settings;

namespace cluster {

// How clients are told to reach a node.
class Addresses {
 public:
  explicit Addresses(Settings& settings);

  // Empty if clients are to keep the host that they already use.
  std::string_view EndpointOf(const Member& member) const;
  // Of the kind that the client uses now, TLS or plain, if the node has both.
  static int PortOf(const Member& member, const Client& client);

 private:
  int preferred_ = 0;
};

}  // namespace cluster
}  // namespace keybell
