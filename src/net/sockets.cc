#include "net/sockets.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/clock.h"

namespace keybell {
namespace {

constexpr int kStream = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

union Address {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
  sockaddr_un file;
};

void SetOption(int fd, int level, int option, int value) {
  setsockopt(fd, level, option, &value, sizeof(value));
}

std::string Describe(const Address& address) {
  char host[INET6_ADDRSTRLEN];
  if (address.any.sa_family == AF_INET) {
    inet_ntop(AF_INET, &address.v4.sin_addr, host, sizeof(host));
    return fmt::format("{}:{}", host, ntohs(address.v4.sin_port));
  }
  if (address.any.sa_family == AF_INET6) {
    inet_ntop(AF_INET6, &address.v6.sin6_addr, host, sizeof(host));
    return fmt::format("[{}]:{}", host, ntohs(address.v6.sin6_port));
  }
  return fmt::format("{}:0", address.file.sun_path);
}

bool IsLoopback(const Address& address) {
  if (address.any.sa_family == AF_INET)
    return ntohl(address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  return address.any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
}

bool IsAbandonedSocket(const Address& address) {
  struct stat file{};
  if (lstat(address.file.sun_path, &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
  const Descriptor probe(socket(AF_UNIX, kStream, 0));
  return connect(probe.get(), &address.any, sizeof(address.file)) != 0 && errno == ECONNREFUSED;
}

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

// A null `host` is every address of this one.
Result<AddressList> Resolve(const char* host, int port, int family) {
  const addrinfo wanted{.ai_flags = AI_PASSIVE, .ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host, std::to_string(port).c_str(), &wanted, &found)) {
    return Error(gai_strerror(error));
  }
  return AddressList(found, freeaddrinfo);
}

Result<size_t> Transferred(ssize_t size) {
  if (size >= 0) return static_cast<size_t>(size);
  if (errno == EAGAIN || errno == EINTR) return size_t{0};
  return Error(std::strerror(errno));
}

}  // namespace

Result<Descriptor> ListenOnTcp(std::string_view address, int port, int backlog) {
  const bool optional = address.starts_with('-');
  const std::string name(address.substr(optional ? 1 : 0));
  const char* host = name == "*" || name == "::*" ? nullptr : name.c_str();
  const int family = name.find(':') == std::string::npos ? AF_INET : AF_INET6;
  const Result<AddressList> found = Resolve(host, port, family);
  if (!found.ok()) return Error("cannot listen on {}: {}", name, found.message());
  const AddressList& resolved = *found;

  Descriptor listener(socket(family, kStream, 0));
  if (listener) {
    SetOption(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (family == AF_INET6) SetOption(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
    if (bind(listener.get(), resolved->ai_addr, resolved->ai_addrlen) == 0 &&
        listen(listener.get(), backlog) == 0) {
      return listener;
    }
  }
  if (optional && (errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT)) return Descriptor();
  return Error("cannot listen on {} port {}: {}", name, port, std::strerror(errno));
}

Result<Descriptor> ListenOnUnixSocket(const std::string& path, unsigned permissions, int backlog) {
  Address address{.file = {AF_UNIX}};
  if (path.size() >= sizeof(address.file.sun_path)) {
    return Error("cannot listen on {}: a socket's path has at most {} bytes", path,
                 sizeof(address.file.sun_path) - 1);
  }
  std::ranges::copy(path, address.file.sun_path);
  if (IsAbandonedSocket(address)) unlink(path.c_str());
  Descriptor listener(socket(AF_UNIX, kStream, 0));
  // Nobody can connect before listen, so the permissions are in place in time.
  if (!listener || bind(listener.get(), &address.any, sizeof(address.file)) != 0 ||
      (permissions != 0 && chmod(path.c_str(), permissions) != 0) ||
      listen(listener.get(), backlog) != 0) {
    return Error("cannot listen on {}: {}", path, std::strerror(errno));
  }
  return listener;
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

Result<std::vector<Route>> FindRoutes(const std::string& host, int port,
                                      const std::string& source) {
  const Result<AddressList> remotes = Resolve(host.c_str(), port, AF_UNSPEC);
  if (!remotes.ok()) return Error("cannot find {}: {}", host, remotes.message());
  std::vector<Route> routes;
  for (const addrinfo* remote = remotes->get(); remote != nullptr; remote = remote->ai_next) {
    Route route{.size = remote->ai_addrlen};
    std::memcpy(&route.remote, remote->ai_addr, route.size);
    if (!source.empty()) {
      const Result<AddressList> local = Resolve(source.c_str(), 0, remote->ai_family);
      if (!local.ok()) continue;
      std::memcpy(&route.local, (*local)->ai_addr, route.size);
    }
    routes.push_back(route);
  }
  if (routes.empty()) return Error("cannot reach {} from bind-source-addr {}", host, source);
  return routes;
}

Result<Descriptor> StartConnecting(const Route& route) {
  Descriptor link(socket(route.remote.ss_family, kStream, 0));
  if (!link) return Error(std::strerror(errno));
  if (route.local.ss_family != AF_UNSPEC &&
      bind(link.get(), reinterpret_cast<const sockaddr*>(&route.local), route.size) != 0) {
    return Error("bind-source-addr: {}", std::strerror(errno));
  }
  if (connect(link.get(), reinterpret_cast<const sockaddr*>(&route.remote), route.size) != 0 &&
      errno != EINPROGRESS) {
    return Error(std::strerror(errno));
  }
  return link;
}

Status OutcomeOfConnecting(int fd) {
  int error = 0;
  socklen_t size = sizeof(error);
  getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
  return error == 0 ? Ok() : Error(std::strerror(error));
}

Result<size_t> ReceiveSome(int fd, std::span<char> room) {
  const ssize_t size = recv(fd, room.data(), room.size(), 0);
  if (size == 0) return Error(kClosedByPeer);
  return Transferred(size);
}

Result<size_t> SendSome(int fd, std::span<const std::string_view> pieces) {
  if (pieces.size() == 1)
    return Transferred(send(fd, pieces[0].data(), pieces[0].size(), MSG_NOSIGNAL));
  std::array<iovec, kMostPiecesPerSend> vectors;
  const size_t count = std::min(pieces.size(), vectors.size());
  for (size_t i = 0; i < count; ++i) {
    vectors[i] = {const_cast<char*>(pieces[i].data()), pieces[i].size()};
  }
  const msghdr message{.msg_iov = vectors.data(), .msg_iovlen = count};
  return Transferred(sendmsg(fd, &message, MSG_NOSIGNAL));
}

void SignalInputFrom(int fd, int bytes) { SetOption(fd, SOL_SOCKET, SO_RCVLOWAT, bytes); }

bool HasLeft(int fd) {
  pollfd closing{fd, POLLRDHUP, 0};
  return poll(&closing, 1, 0) > 0;
}

std::optional<int64_t> MicrosSinceInput(int fd) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return std::nullopt;
  return info.tcpi_last_data_recv * kMicrosPerMilli;
}

Peer PeerOf(int fd) {
  Address local{.file = {}};
  socklen_t size = sizeof(local);
  getsockname(fd, &local.any, &size);
  if (local.any.sa_family == AF_UNIX) return {Describe(local), Describe(local), fd, true, true};
  Address remote{.file = {}};
  size = sizeof(remote);
  getpeername(fd, &remote.any, &size);
  return {Describe(remote), Describe(local), fd, IsLoopback(remote), false};
}

std::string HostOf(std::string_view address) {
  address = address.substr(0, address.rfind(':'));
  return std::string(address.starts_with('[') ? address.substr(1, address.size() - 2) : address);
}

void TuneTcp(int fd, int keepalive_seconds) {
  constexpr int kProbes = 3;
  constexpr int kLongestInterval = 32767;  // the kernel's limit
  SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  if (keepalive_seconds == 0) return;
  const int seconds = std::min(keepalive_seconds, kLongestInterval);
  SetOption(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
  SetOption(fd, IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, seconds / kProbes));
  SetOption(fd, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
}

}  // namespace keybell
