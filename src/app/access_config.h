#pragma once

#include <span>
#include <string>
#include <string_view>

#include "app/directives.h"
#include "base/result.h"

namespace keybell {

class Engine;
struct Call;

// Access control as files give it: `aclfile` with ACL LOAD and ACL SAVE, `user` lines, and
// `rename-command`. No error of it repeats a password or a command's new name.
class AccessConfig {
 public:
  explicit AccessConfig(Engine& engine);

  // After Configure, and once all commands are registered.
  Status Apply(std::span<const Directive> directives);

 private:
  Status Load(Call& call);
  Status Save(Call& call);
  Status ReadUsers();

  Engine& engine_;
  std::string file_;
};

// A config file's `text`, with the fewest changes that make its `user` lines give the present
// users. `directives` are all that it gives now, those of included files too; its own name `file`.
Result<std::string> RewriteUsers(std::string_view text, const std::string& file,
                                 std::span<const Directive> directives, Engine& engine);

}  // namespace keybell
