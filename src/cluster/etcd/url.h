#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace keybell::cluster::etcd {

inline constexpr size_t kMaxUrls = 16;

// Where one member of etcd listens for clients.
struct Url {
  // The host and port, as in a Host header.
  std::string Authority() const;
  std::string Format() const;

  bool tls = false;
  std::string host;
  int port = 0;
};

// They are parted by spaces or commas. An error never repeats what may be a password.
Result<std::vector<Url>> ParseUrls(std::string_view text);

}  // namespace keybell::cluster::etcd
