#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/result.h"
#include "engine/client.h"

namespace keybell {

// `address` is one word of the `bind` setting. If it starts with "-" and this host does not have
// it, the result is no descriptor and no error.
Result<Descriptor> ListenOnTcp(std::string_view address, int port, int backlog);
// Takes the place of a socket file that nothing listens on, and of no other file.
Result<Descriptor> ListenOnUnixSocket(const std::string& path, unsigned permissions, int backlog);

// One way to reach a host.
struct Route {
  sockaddr_storage remote;
  sockaddr_storage local;  // of no family if the kernel is to choose
  socklen_t size;
};

bool IsIpAddress(const std::string& host);
// At least one, each from `source` unless that is empty. It blocks while it looks up a name.
Result<std::vector<Route>> FindRoutes(const std::string& host, int port, const std::string& source);
// The socket turns writable once there is an outcome.
Result<Descriptor> StartConnecting(const Route& route);
Status OutcomeOfConnecting(int fd);

inline constexpr std::string_view kClosedByPeer = "the peer closed the connection";
inline constexpr size_t kMostPiecesPerSend = 64;

// These give 0 if the socket is not ready. The end of input is the error kClosedByPeer.
Result<size_t> ReceiveSome(int fd, std::span<char> room);
Result<size_t> SendSome(int fd, std::span<const std::string_view> pieces);

// A TCP socket then counts as readable only once it holds so much, or can hold no more, or has
// ended.
void SignalInputFrom(int fd, int bytes);
// Whether the end of input has come, although there may be bytes to read before it.
bool HasLeft(int fd);
// Since bytes last arrived, read or not. Only TCP knows.
std::optional<int64_t> MicrosSinceInput(int fd);

Peer PeerOf(int fd);
// One of a Peer's addresses, without its port and brackets.
std::string HostOf(std::string_view address);
// Switches off the delay of small writes, and probes a silent peer after so many seconds.
void TuneTcp(int fd, int keepalive_seconds);

}  // namespace keybell
