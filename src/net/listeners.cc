#include "net/listeners.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>

#include "base/log.h"
#include "base/text.h"
#include "net/sockets.h"

namespace keybell {
namespace {

constexpr int kAcceptsPerTurn = 32;
constexpr int64_t kPauseMicros = 100 * kMicrosPerMilli;

Descriptor AcceptOne(int listener) {
  return Descriptor(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

Descriptor OpenSpare() { return Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)); }

bool IsShortage(int error) {
  return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

// Descriptors are handed out lowest first, so refusing the highest leaves some for storage.
bool IsKeptForFiles(const Descriptor& socket) {
  constexpr rlim_t kKept = 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(socket.get()) + kKept >= limit.rlim_cur;
}

void SendRefusal(const Descriptor& socket, std::string_view error) {
  const std::string line = fmt::format("-{}\r\n", error);
  send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
}

SettingValue PermissionsValue(unsigned& permissions) {
  return {[&permissions] { return fmt::format("{:o}", permissions); },
          [&permissions](std::string_view text) {
            unsigned parsed = 0;
            const auto [end, error] = std::from_chars(text.begin(), text.end(), parsed, 8);
            if (error != std::errc() || end != text.end() || parsed > 0777) {
              return Error("argument must be an octal number between 0 and 777");
            }
            permissions = parsed;
            return Ok();
          }};
}

}  // namespace

Listeners::Listeners(EventLoop& loop, Engine& engine) : loop_(loop), engine_(engine) {
  AddSettings(engine.settings());
  engine.info().Add("Server", [this](InfoWriter& out) { out.Field("tcp_port", port_); });
  engine.AddJob([this](const TimeSlice& slice) -> Wake {
    if (slice.start() >= resume_at_) Listen(true);
    return {.steady = resume_at_};
  });
}

void Listeners::AddSettings(Settings& settings) {
  const auto reopen = [this] { return open_ ? Reopen() : Ok(); };
  settings.Add({"bind", TextValue(bind_),
                "The addresses to listen on. * and ::* are all; a leading - makes one optional.",
                kManyWords, reopen});
  settings.Add({"port", IntegerValue(port_, 0, UINT16_MAX), "The TCP port; 0 is none.", 0, reopen});
  settings.Add(
      {"unixsocket", TextValue(unix_socket_), "The path of a Unix socket to listen on.", kFixed});
  settings.Add({"unixsocketperm", PermissionsValue(unix_socket_permissions_),
                "The socket file's permissions, in octal; 0 leaves them to the umask.", kFixed});
  settings.Add({"tcp-backlog", IntegerValue(backlog_, 0, INT32_MAX),
                "The most connections that may wait to be accepted.", kFixed});
  settings.Add({"tcp-keepalive", IntegerValue(keepalive_seconds_, 0, INT32_MAX),
                "Seconds of silence after which a peer is probed; 0 is never."});
}

Status Listeners::Open() {
  open_ = true;
  spare_ = OpenSpare();
  return Reopen();
}

Status Listeners::Reopen() {
  Close();
  const auto addresses = SplitWords(port_ == 0 ? "" : bind_);
  if (!addresses) return Error("bind has unbalanced quotes");
  for (const std::string& address : *addresses) {
    KB_TRY(Descriptor socket, ListenOnTcp(address, port_, backlog_));
    const std::string_view host =
        std::string_view(address).substr(address.starts_with('-') ? 1 : 0);
    if (socket) Add(std::move(socket), fmt::format("{} port {}", host, port_));
  }
  if (!unix_socket_.empty()) {
    KB_TRY(Descriptor socket, ListenOnUnixSocket(unix_socket_, unix_socket_permissions_, backlog_));
    socket_file_ = unix_socket_;
    Add(std::move(socket), unix_socket_);
  }
  if (watchers_.empty()) return Error("nothing to listen on: set port and bind, or unixsocket");
  Listen(true);
  return Ok();
}

void Listeners::Close() {
  watchers_.clear();
  ready_.clear();
  if (!socket_file_.empty()) unlink(std::exchange(socket_file_, {}).c_str());
}

void Listeners::Add(Descriptor socket, const std::string& description) {
  const int fd = socket.get();
  watchers_.emplace_back(loop_, std::move(socket), [this, fd](Readiness) { ready_.push_back(fd); });
  Log(LogLevel::kNotice, "Listening on {}", description);
}

void Listeners::Listen(bool on) {
  for (Watcher& watcher : watchers_) watcher.Want({.readable = on});
  resume_at_ = on ? kNever : engine_.clock().SteadyMicros() + kPauseMicros;
}

void Listeners::Accept(FunctionRef<void(Descriptor, Client&)> accepted) {
  for (const int listener : ready_) AcceptFrom(listener, accepted);
  ready_.clear();
}

void Listeners::AcceptFrom(int listener, FunctionRef<void(Descriptor, Client&)> accepted) {
  for (int count = 0; count < kAcceptsPerTurn; ++count) {
    Descriptor socket = AcceptOne(listener);
    if (!socket) {
      if (IsShortage(errno)) RefuseForWantOfDescriptors(listener);
      return;
    }
    if (IsKeptForFiles(socket)) {
      Log(LogLevel::kWarning, "Refusing a client: {}", std::strerror(EMFILE));
      SendRefusal(socket, engine_.clients().Refuse().message());
      continue;
    }
    const Result<Client*> client = engine_.clients().Connect(PeerOf(socket.get()));
    if (!client.ok()) {
      SendRefusal(socket, client.message());
      continue;
    }
    if (!(*client)->peer.unix_socket) TuneTcp(socket.get(), keepalive_seconds_);
    accepted(std::move(socket), **client);
  }
}

// A peer that is left waiting keeps the listener ready, and the loop would spin.
void Listeners::RefuseForWantOfDescriptors(int listener) {
  const int shortage = errno;
  spare_ = Descriptor();
  if (const Descriptor socket = AcceptOne(listener)) {
    Log(LogLevel::kWarning, "Refusing a client: {}", std::strerror(shortage));
    SendRefusal(socket, engine_.clients().Refuse().message());
  } else if (IsShortage(errno)) {
    Log(LogLevel::kWarning, "Cannot accept clients for now: {}", std::strerror(errno));
    Listen(false);
  }
  spare_ = OpenSpare();
}

}  // namespace keybell
