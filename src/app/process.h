#pragma once

#include <string>

#include "base/result.h"

namespace keybell {

class Engine;

// The server as the operating system sees it: its directory, log, pid file and limits.
class Process {
 public:
  // Settles signals, standard streams and the descriptor limit. Call it before anything is opened.
  static void Prepare();

  explicit Process(Engine& engine);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Call it once the server listens, so that a second server leaves the first one's pid file alone.
  void WritePidFile();

 private:
  Status EnterDirectory();

  std::string directory_ = ".";
  std::string log_file_;
  int log_level_;
  std::string pid_file_;
  std::string written_pid_file_;
};

}  // namespace keybell
