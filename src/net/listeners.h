#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/result.h"
#include "engine/engine.h"
#include "net/event_loop.h"

namespace keybell {

// The sockets that clients connect to, and their settings.
class Listeners {
 public:
  Listeners(EventLoop& loop, Engine& engine);
  ~Listeners() { Close(); }

  // Once open, they follow changes of their settings.
  Status Open();

  // Takes some waiting peers. Those that the engine refuses get its error.
  void Accept(FunctionRef<void(Descriptor, Client&)> accepted);

 private:
  void AddSettings(Settings& settings);
  Status Reopen();
  void Close();
  void Add(Descriptor socket, const std::string& description);
  void AcceptFrom(int listener, FunctionRef<void(Descriptor, Client&)> accepted);
  void RefuseForWantOfDescriptors(int listener);
  void Listen(bool on);

  EventLoop& loop_;
  Engine& engine_;
  std::list<Watcher> watchers_;
  std::vector<int> ready_;
  // Given up for a moment when there is no other, to tell a peer so.
  Descriptor spare_;
  int64_t resume_at_ = kNever;
  bool open_ = false;
  std::string socket_file_;

  std::string bind_ = "127.0.0.1 -::1";
  int64_t port_ = 6379;
  std::string unix_socket_;
  unsigned unix_socket_permissions_ = 0;
  int64_t backlog_ = 511;
  int64_t keepalive_seconds_ = 300;
};

}  // namespace keybell
