#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"

namespace keybell {

enum class LogLevel { kDebug, kVerbose, kNotice, kWarning, kNothing };

// Bytes of a message that are kept, counted before escaping.
inline constexpr size_t kMaxLogMessage = 1024;
// Lines that one call of Log in the source may write in five seconds.
inline constexpr int kLogBurst = 50;

// A level, and the place in the source that gave it.
struct LogSite {
  LogSite(LogLevel at_level, const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : level(at_level), file(in_file), line(at_line) {}

  LogLevel level;
  const char* file;
  int line;
};

void LogFormatted(LogSite site, fmt::string_view format, fmt::format_args args);

// Queues one line, from any thread, and never waits for the output. Bytes other than printable
// ASCII appear as \xHH. Lines past the burst or the queue's size are left out, and a later line
// counts them. The first line starts the thread that writes, so a daemon must fork before it.
template <typename... Args>
void Log(LogSite site, fmt::format_string<const Args&...> format, const Args&... args) {
  LogFormatted(site, format, fmt::make_format_args(args...));
}

// The lowest level that is written; kNotice at first.
void SetLogLevel(LogLevel level);

// Appends to `path`, or writes to standard output if that is empty. A file that is renamed or
// removed is created anew.
Status SetLogFile(const std::string& path);

// Waits until all lines are written, for half a second at most. Call it before exit.
void FlushLog();

// For tests: while it lives, messages of `level` and above come here and not to the output. Every
// call site starts with a whole burst.
class LogCapture {
 public:
  explicit LogCapture(LogLevel level = LogLevel::kNotice);
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  // The lines since the last call, each from its level's mark on: "# text".
  std::vector<std::string> Take();

 private:
  std::vector<std::string> lines_;
  std::vector<std::string>* outer_lines_;
  LogLevel outer_level_;
};

}  // namespace keybell
