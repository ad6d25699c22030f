#include "cluster/routing/addresses.h"

#include "engine/client.h"
#include "engine/settings.h"

namespace keybell::cluster {
namespace {

constexpr std::string_view kEndpointTypes[] = {"ip", "hostname", "unknown-endpoint"};
constexpr int kHostname = 1;
constexpr int kUnknown = 2;

}  // namespace

Addresses::Addresses(Settings& settings) {
  settings.Add({"cluster-preferred-endpoint-type", ChoiceValue(preferred_, kEndpointTypes),
                "How clients are told of a node: by its ip, by its hostname if it announces one, "
                "or as an unknown-endpoint, so that they keep the host that they use."});
}

std::string_view Addresses::EndpointOf(const Member& member) const {
  if (preferred_ == kUnknown) return {};
  return preferred_ == kHostname && !member.hostname.empty() ? member.hostname : member.host;
}

int Addresses::PortOf(const Member& member, const Client& client) {
  const bool tls = member.port == 0 || (client.principal().peer.tls && member.tls_port != 0);
  return tls ? member.tls_port : member.port;
}

}  // namespace keybell::cluster
