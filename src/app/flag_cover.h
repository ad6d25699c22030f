#pragma once

#include <string>
#include <vector>

#include "app/command_line.h"
#include "engine/settings.h"

namespace keybell {

// Keeps secrets out of the process's arguments, which every user of the machine can read.
class FlagCover {
 public:
  // Blanks the values of all flags, as no setting is known yet. `line` must come from main's own
  // arguments.
  explicit FlagCover(const CommandLine& line);

  // Puts back the values that are no secrets.
  void Lift(const Settings& settings) const;

 private:
  struct Covered {
    std::string flag;
    std::string text;
    char* place;
  };

  std::vector<Covered> covered_;
};

}  // namespace keybell
