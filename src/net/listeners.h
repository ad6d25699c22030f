#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "net/byte_stream.h"
#include "net/event_loop.h"
#include "net/handshakes.h"
#include "net/tls/tls.h"

namespace keybell {

// The sockets that peers connect to, and their settings.
class Listeners {
 public:
  struct Port {
    bool operator==(const Port&) const = default;

    int64_t number = 0;  // 0 is none
    bool tls = false;
  };

  // What is served on a port, at every address of `bind`.
  struct Service {
    std::string_view name;       // for the log
    std::function<Port()> port;  // as the settings are now
    // Gets each peer once any handshake is through, outside the loop's callbacks.
    Handshakes::Taker take;
    // If set, what to tell a peer that is turned away for want of descriptors.
    std::function<std::string()> refusal = {};
  };

  // `attach` gets the clients that the engine admits on `port`, `tls-port` and `unixsocket`.
  Listeners(EventLoop& loop, Engine& engine, Tls& tls, std::function<void(Socket, Client&)> attach);
  ~Listeners();

  // Before Open. Give Update as the `apply` of the settings that the port depends on.
  void AddService(Service service);
  // Before Open. Moves the computing of TLS handshakes off the calling thread.
  void ShakeHandsOnAThread() { handshakes_.UseThread(); }
  Status Open();
  // Once open, opens and closes sockets to match the settings.
  Status Update();

  // Takes some waiting peers, and advances handshakes.
  void Accept();

  int64_t port() const { return port_; }
  int64_t tls_port() const { return tls_port_; }

 private:
  struct Place {
    bool operator==(const Place&) const = default;

    const Service* service;
    std::string address;
    Port port;  // none for the Unix socket
  };
  struct Listener;

  void AddSettings(Settings& settings);
  Result<std::vector<Place>> WantedPlaces() const;
  Status ListenAt(const Place& place);
  void AcceptFrom(Listener& listener);
  void RefuseForWantOfDescriptors(Listener& listener);
  void Pause(Listener& listener);
  void Admit(Socket socket, Peer peer);

  EventLoop& loop_;
  Engine& engine_;
  Tls& tls_;
  std::function<void(Socket, Client&)> attach_;
  std::list<Service> services_;  // the first is also the Unix socket's
  std::list<Listener> listeners_;
  Handshakes handshakes_;
  // Given up for a moment when there is no other, to tell a peer so.
  Descriptor spare_;
  int64_t resume_at_ = kNever;
  bool open_ = false;
  bool any_ready_ = false;

  std::string bind_ = "127.0.0.1 -::1";
  int64_t port_ = 6379;
  int64_t tls_port_ = 0;
  std::string unix_socket_;
  unsigned unix_socket_permissions_ = 0;
  int64_t backlog_ = 511;
  int64_t keepalive_seconds_ = 300;
};

}  // namespace keybell
