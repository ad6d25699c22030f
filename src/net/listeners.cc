#include "net/listeners.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "engine/acl/acl.h"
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

std::string ErrorLine(std::string_view error) { return fmt::format("-{}\r\n", error); }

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

struct Listeners::Listener {
  Listener(Listeners& owner, Descriptor socket, Place at)
      : watcher(owner.loop_, std::move(socket),
                [this, &owner](Readiness) { ready = owner.any_ready_ = true; }),
        place(std::move(at)) {
    watcher.Want({.readable = true});
  }
  ~Listener() {
    if (place.port.number == 0) unlink(place.address.c_str());
  }

  // A handshake would need the descriptor for longer, so a peer that expects one is not told.
  void TurnAway(Descriptor socket, int shortage) const {
    Log(LogLevel::kWarning, "Refusing a client: {}", std::strerror(shortage));
    const std::string refusal = place.service->refusal ? place.service->refusal() : "";
    if (!place.port.tls) Socket{std::move(socket)}.SendAndForget(refusal);
  }

  Watcher watcher;
  Place place;
  bool ready = false;
};

Listeners::Listeners(EventLoop& loop, Engine& engine, Tls& tls,
                     std::function<void(Socket, Client&)> attach)
    : loop_(loop),
      engine_(engine),
      tls_(tls),
      attach_(std::move(attach)),
      handshakes_(loop, engine.clock()) {
  AddSettings(engine.settings());
  for (const bool secure : {false, true}) {
    AddService({"", [this, secure] { return Port{secure ? tls_port_ : port_, secure}; },
                [this](Socket socket, Peer peer) { Admit(std::move(socket), std::move(peer)); },
                [this] { return ErrorLine(engine_.clients().Refuse().message()); }});
  }
  engine.info().Add(
      "Server", [this](InfoWriter& out) { out.Field("tcp_port", port_ != 0 ? port_ : tls_port_); });
  engine.AddJob([this](const TimeSlice& slice) {
    if (slice.start() >= resume_at_) {
      for (Listener& listener : listeners_) listener.watcher.Want({.readable = true});
      resume_at_ = kNever;
    }
    return Earlier({.steady = resume_at_}, handshakes_.wake());
  });
}

Listeners::~Listeners() = default;

void Listeners::AddService(Service service) {
  tls_.AddUser([port = service.port] { return port().number != 0 && port().tls; });
  services_.push_back(std::move(service));
}

void Listeners::AddSettings(Settings& settings) {
  const auto update = [this] { return Update(); };
  settings.Add({"bind", TextValue(bind_),
                "The addresses to listen on. * and ::* are all; a leading - makes one optional.",
                kManyWords, update});
  settings.Add({"port", IntegerValue(port_, 0, UINT16_MAX), "The TCP port; 0 is none.", 0, update});
  settings.Add({"tls-port", IntegerValue(tls_port_, 0, UINT16_MAX),
                "The TCP port for TLS; 0 is none.", 0, update});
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
  return Update();
}

Result<std::vector<Listeners::Place>> Listeners::WantedPlaces() const {
  const auto addresses = SplitWords(bind_);
  if (!addresses) return Error("bind has unbalanced quotes");
  std::vector<Place> places;
  for (const Service& service : services_) {
    const Port port = service.port();
    if (port.number == 0) continue;
    for (const std::string& address : *addresses) places.push_back({&service, address, port});
  }
  if (!unix_socket_.empty()) places.push_back({&services_.front(), unix_socket_, {}});
  return places;
}

Status Listeners::Update() {
  if (!open_) return Ok();
  KB_TRY(tls_.Prepare());
  KB_TRY(std::vector<Place> places, WantedPlaces());
  listeners_.remove_if(
      [&](const Listener& listener) { return std::erase(places, listener.place) == 0; });
  for (const Place& place : places) KB_TRY(ListenAt(place));
  if (listeners_.empty() || (port_ == 0 && tls_port_ == 0 && unix_socket_.empty())) {
    return Error("nothing to listen on: set port and bind, or unixsocket");
  }
  return Ok();
}

Status Listeners::ListenAt(const Place& place) {
  const auto& [service, address, port] = place;
  KB_TRY(Descriptor socket, port.number == 0
                                ? ListenOnUnixSocket(address, unix_socket_permissions_, backlog_)
                                : ListenOnTcp(address, port.number, backlog_));
  if (!socket) return Ok();
  listeners_.emplace_back(*this, std::move(socket), place);
  std::string where = address;
  if (port.number != 0)
    where =
        fmt::format("{} port {}", address.substr(address.starts_with('-') ? 1 : 0), port.number);
  if (!service->name.empty()) where.append(" for ").append(service->name);
  Log(LogLevel::kNotice, "Listening on {}{}", where, port.tls ? " with TLS" : "");
  return Ok();
}

void Listeners::Pause(Listener& listener) {
  listener.watcher.Want({});
  resume_at_ = std::min(resume_at_, engine_.clock().SteadyMicros() + kPauseMicros);
}

void Listeners::Accept() {
  if (std::exchange(any_ready_, false)) {
    for (Listener& listener : listeners_) {
      if (std::exchange(listener.ready, false)) AcceptFrom(listener);
    }
  }
  handshakes_.Advance();
}

void Listeners::AcceptFrom(Listener& listener) {
  const Place& place = listener.place;
  for (int count = 0; count < kAcceptsPerTurn; ++count) {
    if (place.port.tls && !handshakes_.HasPlace()) return Pause(listener);
    Descriptor socket = AcceptOne(listener.watcher.fd());
    if (!socket) {
      if (IsShortage(errno)) RefuseForWantOfDescriptors(listener);
      return;
    }
    if (IsKeptForFiles(socket)) {
      listener.TurnAway(std::move(socket), EMFILE);
      continue;
    }
    Peer peer = PeerOf(socket.get());
    peer.tls = place.port.tls;
    if (!peer.unix_socket) TuneTcp(socket.get(), keepalive_seconds_);
    if (peer.tls) {
      auto session = tls_.Accept(socket.get());
      handshakes_.Add({std::move(socket), std::move(session)}, std::move(peer),
                      place.service->take);
    } else {
      place.service->take({std::move(socket)}, std::move(peer));
    }
  }
}

// A peer that is left waiting keeps the listener ready, and the loop would spin.
void Listeners::RefuseForWantOfDescriptors(Listener& listener) {
  const int shortage = errno;
  spare_ = Descriptor();
  if (Descriptor socket = AcceptOne(listener.watcher.fd())) {
    listener.TurnAway(std::move(socket), shortage);
  } else if (IsShortage(errno)) {
    Log(LogLevel::kWarning, "Cannot accept clients for now: {}", std::strerror(errno));
    Pause(listener);
  }
  spare_ = OpenSpare();
}

void Listeners::Admit(Socket socket, Peer peer) {
  const Result<Client*> client = engine_.clients().Connect(std::move(peer));
  if (!client.ok()) return socket.SendAndForget(ErrorLine(client.message()));
  if (socket.tls && tls_.names_users()) {
    if (const auto name = socket.tls->PeerCommonName())
      engine_.acl().LogInWithoutPassword(**client, *name);
  }
  attach_(std::move(socket), **client);
}

}  // namespace keybell
