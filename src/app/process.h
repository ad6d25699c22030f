#pragma once

#include <string>

#include "base/result.h"
#include "engine/settings.h"

namespace keybell {

// The server as the operating system sees it: its working directory and its log.
class Process {
 public:
  explicit Process(Settings& settings);

  // Call it once the settings are in effect.
  Status Start();

 private:
  Status EnterDirectory();

  std::string directory_ = ".";
  std::string log_file_;
  int log_level_;
};

}  // namespace keybell
