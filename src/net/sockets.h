#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "engine/client.h"
#include "net/event_loop.h"

namespace keybell {

// `address` is one word of the `bind` setting. If it starts with "-" and this host does not have
// it, the result is no descriptor and no error.
Result<Descriptor> ListenOnTcp(std::string_view address, int port, int backlog);
// Takes the place of a socket file that nothing listens on, and of no other file.
Result<Descriptor> ListenOnUnixSocket(const std::string& path, unsigned permissions, int backlog);

Peer PeerOf(int fd);
// Switches off the delay of small writes, and probes a silent peer after so many seconds.
void TuneTcp(int fd, int keepalive_seconds);

}  // namespace keybell
