#include "app/launcher.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/log.h"
#include "base/text.h"

namespace keybell {
namespace {

constexpr std::string_view kSupervisors[] = {"no", "systemd", "auto", "upstart"};

std::string LastValue(std::span<const Directive> directives, std::string_view name) {
  std::string value;
  for (const Directive& directive : directives) {
    if (directive.name == name && !directive.values.empty()) value = ToLower(directive.values[0]);
  }
  return value;
}

}  // namespace

Result<Launcher> Launcher::Detach(std::span<const Directive> directives) {
  Launcher launcher;
  const std::string supervisor = LastValue(directives, "supervised");
  launcher.under_systemd_ =
      (supervisor == "systemd" || supervisor == "auto") && std::getenv("NOTIFY_SOCKET") != nullptr;
  if (launcher.under_systemd_ || LastValue(directives, "daemonize") != "yes") return launcher;

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return Error("daemonize: {}", std::strerror(errno));
  const Descriptor from_child(ends[0]);
  launcher.parent_ = Descriptor(ends[1]);
  const pid_t child = fork();
  if (child < 0) return Error("daemonize: {}", std::strerror(errno));
  if (child > 0) {
    launcher.parent_ = Descriptor();
    char ready = 0;
    if (read(from_child.get(), &ready, 1) == 1) _exit(EXIT_SUCCESS);
    waitpid(child, nullptr, 0);  // so that it has said why
    _exit(EXIT_FAILURE);
  }
  setsid();
  return launcher;
}

void Launcher::AddSettings(Settings& settings) {
  settings.Add({"daemonize", StandaloneValue(false, YesNoValue),
                "Run in the background. The command returns once the server is ready.", kFixed});
  settings.Add({"supervised",
                StandaloneValue(0, [](int& choice) { return ChoiceValue(choice, kSupervisors); }),
                "With systemd or auto, a server that systemd started stays in the foreground and "
                "tells it when it is loading, ready and stopping. upstart has no effect.",
                kFixed});
}

void Launcher::NotifySystemd(const char* state) const {
  if (!under_systemd_) return;
  if (const int result = sd_notify(0, state); result < 0) {
    Log(LogLevel::kWarning, "Cannot notify systemd: {}", std::strerror(-result));
  }
}

void Launcher::ReportLoading(const Clock& clock) {
  const int64_t now = clock.SteadyMicros();
  if (now < next_loading_report_) return;
  next_loading_report_ = now + kMicrosPerSecond;
  NotifySystemd("STATUS=Loading the data\nEXTEND_TIMEOUT_USEC=300000000");
}

void Launcher::ReportStopping() const { NotifySystemd("STOPPING=1\nSTATUS=Stopping"); }

void Launcher::ReportReady() {
  NotifySystemd("READY=1\nSTATUS=Ready to accept connections");
  if (!parent_) return;
  FlushLog();
  const Descriptor nothing(open("/dev/null", O_RDWR));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
  if (write(parent_.get(), "+", 1) != 1) Log(LogLevel::kVerbose, "The parent process is gone");
}

}  // namespace keybell
