#pragma once

#include <cstdint>
#include <span>

#include "app/directives.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/result.h"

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

  // Call it as loading goes on. systemd then waits five more minutes, whatever its time-out.
  void ReportLoading(const Clock& clock);
  // A daemon gives up its standard streams here, so errors of start-up still reach the terminal.
  void ReportReady();
  // Only once the stop is certain, since systemd kills a server that says so and then goes on.
  void ReportStopping() const;

 private:
  void NotifySystemd(const char* state) const;

  Descriptor parent_;
  bool under_systemd_ = false;
  int64_t next_loading_report_ = 0;
};

}  // namespace keybell
