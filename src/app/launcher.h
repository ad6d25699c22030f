#pragma once

#include <span>

#include "app/directives.h"
#include "base/result.h"
#include "net/event_loop.h"

namespace keybell {

// Whoever started the server and waits to hear that it is ready: a shell, or systemd.
class Launcher {
 public:
  // With `daemonize yes` it forks, and returns only in the child. The parent exits once the child
  // is ready, or fails if that does. Call it before any thread or event loop exists.
  static Result<Launcher> Detach(std::span<const Directive> directives);

  // Detach reads `daemonize` and `supervised` ahead of the table, which still checks and lists
  // them.
  static void AddSettings(Settings& settings);

  // A daemon gives up its standard streams here, so errors of start-up still reach the terminal.
  void ReportReady();

 private:
  Descriptor parent_;
  bool under_systemd_ = false;
};

}  // namespace keybell
