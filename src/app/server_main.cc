#include <cstdio>
#include <cstdlib>

#include "app/node.h"
#include "base/log.h"
#include "base/version.h"
#include "net/server.h"

namespace keybell {
namespace {

Status ApplyFlags(std::span<char*> words, const Settings& settings) {
  for (; !words.empty(); words = words.subspan(2)) {
    const std::string_view flag = words[0];
    const auto* setting = flag.starts_with("--") ? settings.Find(flag.substr(2)) : nullptr;
    if (setting == nullptr || words.size() < 2) return Error("expected --name value at {}", flag);
    const Settings::Assignment assignment{setting, words[1]};
    KB_TRY(Settings::Change({&assignment, 1}).cause);
  }
  return Ok();
}

Status Serve(std::span<char*> arguments) {
  static const SystemClock clock;
  // Never destroyed: freeing every key would only delay the exit.
  static Node& node = *new Node(clock, EntropySeed());
  Server server(node.engine());
  KB_TRY(ApplyFlags(arguments, node.engine().settings()));
  KB_TRY(server.Listen());
  Log(LogLevel::kNotice, "Keybell {}: Ready to accept connections", Version());
  server.Run();
  return Ok();
}

}  // namespace
}  // namespace keybell

int main(int argc, char** argv) {
  const keybell::Status status = keybell::Serve({argv + 1, argv + argc});
  keybell::FlushLog();
  if (status.ok()) return EXIT_SUCCESS;
  fmt::print(stderr, "keybell-server: {}\n", status.message());
  return EXIT_FAILURE;
}
