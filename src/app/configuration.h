#pragma once

#include <string>
#include <vector>

#include "app/command_line.h"
#include "app/directives.h"
#include "base/result.h"

namespace keybell {

class Engine;
struct Call;

// What the server was started with: its file, standard input and flags.
class Configuration {
 public:
  // Only reads, and logs nothing, so that the process can still fork.
  static Result<Configuration> Read(const CommandLine& line);

  // In that order, with the directives of included files in place of each `include`.
  const std::vector<Directive>& directives() const { return directives_; }

  // Adds CONFIG REWRITE and INFO's config_file. This object must then stay where it is.
  void AddTo(Engine& engine);

 private:
  Status Rewrite(Call& call);
  Status RewriteFile(Engine& engine) const;

  std::string first_directory_;
  std::string file_;  // absolute, or empty
  std::vector<Directive> directives_;
  std::vector<Directive> included_by_flags_;  // which a rewrite must not copy
};

}  // namespace keybell
