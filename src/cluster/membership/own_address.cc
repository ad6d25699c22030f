#include "cluster/membership/own_address.h"

#include <uv.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "engine/acl/acl.h"
#include "net/server.h"

namespace keybell::cluster {
namespace {

bool IsLoopback(std::string_view address) {
  return address.starts_with("127.") || address == "::1" || address == "localhost";
}

bool IsIpv6(std::string_view address) { return address.find(':') != std::string_view::npos; }

bool IsWildcard(std::string_view address) {
  return address == "*" || address == "0.0.0.0" || address == "::" || address == "::*";
}

// Without those that mean something on one link only.
std::vector<std::string> InterfaceAddresses() {
  uv_interface_address_t* interfaces = nullptr;
  int count = 0;
  std::vector<std::string> addresses;
  if (uv_interface_addresses(&interfaces, &count) != 0) return addresses;
  for (const uv_interface_address_t& interface : std::span(interfaces, count)) {
    char text[INET6_ADDRSTRLEN] = "";
    uv_ip_name(reinterpret_cast<const sockaddr*>(&interface.address), text, sizeof(text));
    const std::string_view address = text;
    if (!address.starts_with("fe80:") && !address.starts_with("169.254.")) {
      addresses.emplace_back(address);
    }
  }
  uv_free_interface_addresses(interfaces, count);
  return addresses;
}

}  // namespace

std::string ChooseOwnAddress(std::string_view bind, const std::string& towards_etcd, bool closed) {
  const std::vector<std::string> bound = SplitWords(bind).value_or(std::vector<std::string>());
  std::vector<std::string> reachable;
  for (const std::string& word : bound) {
    const std::string address = word.substr(word.starts_with('-') ? 1 : 0);
    if (!IsWildcard(address)) {
      // An optional address may be one that this host lacks.
      if (address == word || bound.size() == 1 || address == towards_etcd)
        reachable.push_back(address);
      continue;
    }
    for (std::string& own : InterfaceAddresses()) {
      if (IsIpv6(own) == IsIpv6(address)) reachable.push_back(std::move(own));
    }
  }
  const auto merit = [&](const std::string& address) {
    return std::pair(IsLoopback(address) == closed, address == towards_etcd);
  };
  const auto best = std::ranges::max_element(reachable, {}, merit);
  return best == reachable.end() ? towards_etcd : *best;
}

void Locate(const Commons& commons, const Options& options, Member& self) {
  const auto setting = [&](std::string_view name) {
    return commons.engine.settings().Find(name)->value.get();
  };
  const auto port = [](int64_t announced, int64_t own) {
    return static_cast<int>(announced != 0 && own != 0 ? announced : own);
  };
  const bool closed =
      setting("protected-mode") == "yes" && commons.engine.acl().default_user_is_open();
  self.host = options.announced_host.empty()
                  ? ChooseOwnAddress(setting("bind"), commons.etcd.local_address(), closed)
                  : options.announced_host;
  self.hostname = options.announced_hostname;
  self.port = port(options.announced_port, commons.server.listeners().port());
  self.tls_port = port(options.announced_tls_port, commons.server.listeners().tls_port());
}

}  // namespace keybell::cluster
