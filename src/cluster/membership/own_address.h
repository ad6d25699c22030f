#pragma once

#include <string>
#include <string_view>

#include "cluster/commons.h"
#include "cluster/membership/options.h"

namespace keybell::cluster {

// Fills in where clients and nodes reach this node, as the settings are now.
void Locate(const Commons& commons, const Options& options, Member& self);

// The address, among those that `bind` covers, that most others can reach. `towards_etcd` is this
// host's address on the way there. With `closed`, peers on other hosts are turned away.
std::string ChooseOwnAddress(std::string_view bind, const std::string& towards_etcd, bool closed);

}  // namespace keybell::cluster
