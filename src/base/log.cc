#include "base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <ctime>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/memory.h"

namespace keybell {
namespace {

using Steady = std::chrono::steady_clock;

constexpr size_t kMaxQueued = 1 * kMiB;
constexpr auto kBurstPeriod = std::chrono::seconds(5);
constexpr auto kFlushTimeout = std::chrono::milliseconds(500);

std::string Printable(fmt::string_view format, fmt::format_args args) {
  std::array<char, kMaxLogMessage> raw;
  const size_t size = fmt::vformat_to_n(raw.data(), raw.size(), format, args).size;
  std::string text;
  for (const char byte : std::string_view(raw.data(), std::min(size, raw.size()))) {
    if (byte >= ' ' && byte <= '~') {
      text += byte;
    } else {
      text += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
    }
  }
  if (size > raw.size()) text += "...";
  return text;
}

std::string Timestamp() {
  const int64_t micros = SystemClock().WallMicros();
  const time_t seconds = micros / kMicrosPerSecond;
  tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), "%d %b %Y %H:%M:%S", &local);
  return fmt::format("{}.{:03}", text.data(), micros % kMicrosPerSecond / kMicrosPerMilli);
}

// A log file, or standard output if there is no path.
class Output {
 public:
  explicit Output(std::string path) : path_(std::move(path)) {}

  // Keeps the old file if it fails, so that running out of descriptors can itself be logged.
  bool Reopen() {
    if (path_.empty()) return true;
    Descriptor file(
        open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644));
    if (!file) return false;
    file_ = std::move(file);
    return true;
  }

  void Write(std::string_view text) {
    Reopen();
    pollfd target{.fd = path_.empty() ? STDOUT_FILENO : file_.get(), .events = POLLOUT};
    while (!text.empty()) {
      const ssize_t written = write(target.fd, text.data(), text.size());
      if (written > 0) {
        text.remove_prefix(written);
      } else if (written == 0 || errno != EAGAIN || poll(&target, 1, -1) < 0) {
        return;
      }
    }
  }

 private:
  std::string path_;
  Descriptor file_;
};

struct SiteState {
  Steady::time_point burst_end;
  int burst_lines = 0;
  size_t left_out = 0;
  LogLevel level = LogLevel::kNotice;
  std::string first_left_out;
};

std::atomic<LogLevel> lowest_level = LogLevel::kNotice;

// Callers hold the mutex, which the writer releases while it writes.
struct Logger {
  void Add(LogLevel level, std::string_view text) {
    const char mark = ".-*#"[static_cast<int>(level)];
    if (captured != nullptr) return captured->push_back(fmt::format("{} {}", mark, text));
    queue += fmt::format("{}:M {} {} {}\n", getpid(), Timestamp(), mark, text);
    if (!std::exchange(started, true)) StartWriter();
    changed.notify_all();
  }

  void ReportLeftOut() {
    report_time.reset();
    for (auto& [place, site] : sites) {
      if (site.left_out == 0) continue;
      Add(site.level, fmt::format("Log lines left out: {}, the first being: {}",
                                  std::exchange(site.left_out, 0), site.first_left_out));
    }
  }

  void StartWriter() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread([this] { WriteForever(); }).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void WriteForever() {
    std::unique_lock lock(mutex);
    while (true) {
      SettleMemory();
      if (report_time && *report_time <= Steady::now()) ReportLeftOut();
      if (!queue.empty()) {
        const std::string batch = std::exchange(queue, {});
        const std::shared_ptr<Output> target = output;
        writing = true;
        lock.unlock();
        target->Write(batch);
        lock.lock();
        writing = false;
        changed.notify_all();
      } else if (report_time) {
        changed.wait_until(lock, Steady::time_point(*report_time));
      } else {
        changed.wait(lock);
      }
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::string queue;
  std::shared_ptr<Output> output = std::make_shared<Output>("");
  std::map<std::pair<std::string_view, int>, SiteState> sites;
  std::optional<Steady::time_point> report_time;
  std::vector<std::string>* captured = nullptr;
  bool started = false;
  bool writing = false;
};

// Never destroyed: at exit the writer may be stuck on a pipe that nobody reads.
Logger& TheLogger() {
  static auto* const logger = new Logger;
  return *logger;
}

}  // namespace

void LogFormatted(LogSite site, fmt::string_view format, fmt::format_args args) {
  if (site.level < lowest_level || site.level == LogLevel::kNothing) return;
  Logger& logger = TheLogger();
  const std::lock_guard lock(logger.mutex);
  SiteState& state = logger.sites[{site.file, site.line}];
  if (const auto now = Steady::now(); now >= state.burst_end) {
    state.burst_end = now + kBurstPeriod;
    state.burst_lines = 0;
  }
  if (state.burst_lines < kLogBurst && logger.queue.size() < kMaxQueued) {
    ++state.burst_lines;
    logger.Add(site.level, Printable(format, args));
  } else if (state.left_out++ == 0) {
    state.level = site.level;
    state.first_left_out = Printable(format, args);
    if (!logger.report_time) logger.report_time = state.burst_end;
    logger.changed.notify_all();
  }
}

void SetLogLevel(LogLevel level) { lowest_level = level; }

Status SetLogFile(const std::string& path) {
  auto output = std::make_shared<Output>(path);
  if (!output->Reopen()) return Error("Can't open the log file: {}", std::strerror(errno));
  const std::lock_guard lock(TheLogger().mutex);
  TheLogger().output.swap(output);
  return Ok();
}

void FlushLog() {
  Logger& logger = TheLogger();
  std::unique_lock lock(logger.mutex);
  logger.ReportLeftOut();
  logger.changed.wait_for(lock, kFlushTimeout,
                          [&] { return logger.queue.empty() && !logger.writing; });
}

LogCapture::LogCapture(LogLevel level) : outer_level_(lowest_level.exchange(level)) {
  const std::lock_guard lock(TheLogger().mutex);
  TheLogger().sites.clear();
  outer_lines_ = std::exchange(TheLogger().captured, &lines_);
}

LogCapture::~LogCapture() {
  const std::lock_guard lock(TheLogger().mutex);
  TheLogger().sites.clear();
  TheLogger().captured = outer_lines_;
  lowest_level = outer_level_;
}

std::vector<std::string> LogCapture::Take() {
  const std::lock_guard lock(TheLogger().mutex);
  return std::exchange(lines_, {});
}

}  // namespace keybell
