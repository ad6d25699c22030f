#include "cluster/membership/options.h"

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace keybell::cluster {
namespace {

// These go into etcd's keys, hash tags and the lines of CLUSTER NODES.
SettingValue NameValue(std::string& variable, size_t longest, std::string_view punctuation) {
  const auto fits = [punctuation](char c) {
    return (ToLower(c) >= 'a' && ToLower(c) <= 'z') || (c >= '0' && c <= '9') ||
           punctuation.find(c) != std::string_view::npos;
  };
  return {[&variable] { return variable; },
          [&variable, longest, punctuation, fits](std::string_view text) {
            if (text.size() > longest || !std::ranges::all_of(text, fits)) {
              return Error("takes at most {} letters, digits and signs of \"{}\"", longest,
                           punctuation);
            }
            variable = text;
            return Ok();
          }};
}

}  // namespace

void Options::AddTo(Settings& settings) {
  constexpr size_t kLongestName = 64;
  constexpr size_t kLongestHost = 255;
  constexpr int64_t kLongestLease = 3600;
  settings.Add({"cluster-enabled", YesNoValue(enabled),
                "This server is a node of a cluster, which etcd coordinates.", kFixed});
  settings.Add({"cluster-name", NameValue(name, kLongestName, "-_."),
                "Tells this cluster from others in the same etcd.", kFixed});
  settings.Add({"cluster-shard", NameValue(shard, kLongestName, "-_."),
                "Nodes with the same shard name are one primary and its replicas.", kFixed});
  settings.Add({"cluster-lease", IntegerValue(lease_seconds, 2, kLongestLease),
                "Seconds of silence after which a node counts as dead, and a primary is replaced.",
                kFixed});
  settings.Add({"cluster-replica-no-failover",
                YesNoValue(no_failover),
                "This node becomes a primary only when CLUSTER FAILOVER asks it to.",
                0,
                {},
                "cluster-slave-no-failover"});
  settings.Add(
      {"cluster-announce-ip", NameValue(announced_host, kLongestHost, "-_.:"),
       "The address at which clients and nodes reach this node, if not one that it binds."});
  settings.Add({"cluster-announce-hostname", NameValue(announced_hostname, kLongestHost, "-_."),
                "A host name that this node announces beside its address."});
  settings.Add({"cluster-announce-port", IntegerValue(announced_port, 0, UINT16_MAX),
                "The port that this node announces; 0 is the one that it listens on."});
  settings.Add({"cluster-announce-tls-port", IntegerValue(announced_tls_port, 0, UINT16_MAX),
                "The same for TLS."});
}

}  // namespace keybell::cluster
