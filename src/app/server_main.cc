#include <cstdio>
#include <cstdlib>

#include "app/command_line.h"
#include "app/node.h"
#include "app/process.h"
#include "base/log.h"
#include "base/version.h"
#include "net/server.h"

namespace keybell {
namespace {

Status Serve(std::span<char*> arguments) {
  const std::vector<std::string_view> words(arguments.begin(), arguments.end());
  KB_TRY(const CommandLine line, CommandLine::Parse(words));
  static const SystemClock clock;
  // Never destroyed: freeing every key would only delay the exit.
  static Node& node = *new Node(clock, EntropySeed());
  Server server(node.engine());
  Process process(node.engine().settings());
  KB_TRY(Configure(node.engine().settings(), line.flags));
  KB_TRY(process.Start());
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
