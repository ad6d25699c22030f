#include "app/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/allocator.h"
#include "base/descriptor.h"
#include "base/log.h"
#include "engine/engine.h"
#include "net/tls/context.h"

namespace keybell {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLogLevels[] = {"debug", "verbose", "notice", "warning", "nothing"};

std::string Absolute(const std::string& path) {
  std::error_code error;
  return path.empty() ? path : fs::absolute(path, error).string();
}

}  // namespace

void Process::Prepare() {
  SetTlsMemoryAside();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size then acts as a full disk
  // A socket that took the number of a closed standard stream would get the log.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

Process::Process(Engine& engine) : log_level_(static_cast<int>(LogLevel::kNotice)) {
  ReleasePagesInBackground();
  Settings& settings = engine.settings();
  settings.Add({"dir", TextValue(directory_), "The data folder, and working directory.", kFixed,
                [this] { return EnterDirectory(); }});
  settings.Add({"logfile", TextValue(log_file_), "The file to log to; empty is standard output.",
                kFixed, [this] { return SetLogFile(Absolute(log_file_)); }});
  settings.Add({"loglevel", ChoiceValue(log_level_, kLogLevels),
                "How much to log: debug, verbose, notice, warning or nothing.", 0, [this] {
                  SetLogLevel(static_cast<LogLevel>(log_level_));
                  return Ok();
                }});
  settings.Add({"pidfile", TextValue(pid_file_),
                "A file that holds the process ID while the server runs.", kFixed});

  std::error_code error;
  engine.info().Add("Server", [path = fs::read_symlink("/proc/self/exe", error).string()](
                                  InfoWriter& out) { out.Field("executable", path); });
  directory_ = fs::current_path(error);
}

Process::~Process() {
  if (!written_pid_file_.empty()) unlink(written_pid_file_.c_str());
}

Status Process::EnterDirectory() {
  std::error_code error;
  fs::current_path(directory_, error);
  if (!error) directory_ = fs::current_path(error);
  return error ? Error(error.message()) : Ok();
}

// A failure is only a warning: stock files name a folder that just root can write to.
void Process::WritePidFile() {
  if (pid_file_.empty()) return;
  const std::string line = fmt::format("{}\n", getpid());
  const Descriptor file(open(pid_file_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (!file || write(file.get(), line.data(), line.size()) < 0) {
    Log(LogLevel::kWarning, "Cannot write the pid file {}: {}", pid_file_, std::strerror(errno));
  } else if (std::error_code error; fs::is_regular_file(pid_file_, error)) {  // not /dev/null
    written_pid_file_ = Absolute(pid_file_);
  }
}

}  // namespace keybell
