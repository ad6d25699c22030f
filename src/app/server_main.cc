#include <cstdio>
#include <cstdlib>
#include <utility>

#include "app/access_config.h"
#include "app/command_line.h"
#include "app/configuration.h"
#include "app/flag_cover.h"
#include "app/help.h"
#include "app/launcher.h"
#include "app/modules.h"
#include "app/node.h"
#include "app/process.h"
#include "base/log.h"
#include "base/version.h"
#include "cluster/cluster.h"
#include "feeds/feeds.h"
#include "http/http_server.h"
#include "net/server.h"
#include "replication/replication.h"
#include "replication/server_network.h"
#include "storage/check.h"
#include "storage/storage.h"

namespace keybell {
namespace {

Status Print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  return Ok();
}

Status Serve(const std::vector<std::string_view>& arguments) {
  Process::Prepare();
  KB_TRY(const CommandLine line, CommandLine::Parse(arguments));
  const FlagCover cover(line);
  if (line.action == CommandLine::Action::kVersion) {
    return Print(fmt::format("Keybell server v={}\n", Version()));
  }
  KB_TRY(Configuration configuration, Configuration::Read(line));
  const bool serves = line.action == CommandLine::Action::kServe;
  KB_TRY(Launcher launcher, serves ? Launcher::Detach(configuration.directives()) : Launcher());

  static const SystemClock clock;
  // Never destroyed: freeing every key would only delay the exit.
  static Node& node = *new Node(clock, EntropySeed());
  Engine& engine = node.engine();
  Process process(engine);
  Server server(engine);
  const auto files = MakePosixFileSystem();
  const auto log_worker = MakeThreadWorker([&server] { server.Wake(); }, Priority::kPrompt);
  const auto snapshot_worker = MakeThreadWorker([&server] { server.Wake(); });
  Storage storage(engine, {*files, *log_worker, *snapshot_worker});
  ServerNetwork network(engine, server);
  Replication replication(engine, storage, node.feeds(), network);
  http::HttpServer http_server(engine, server, storage, node.feeds().catalog());
  Cluster cluster(engine, server, replication, node.feeds(), node.pubsub());
  configuration.AddTo(engine);
  AccessConfig access(engine);
  Launcher::AddSettings(engine.settings());
  engine.settings().Add(LoadModuleSetting());
  if (line.action == CommandLine::Action::kHelp) return Print(HelpText(engine.settings()));

  cover.Lift(engine.settings());
  KB_TRY(Configure(engine.settings(), configuration.directives()));
  if (!serves) {
    KB_TRY(SetLogFile(""));
    return CheckFolder(engine, *files, storage.names(),
                       line.action == CommandLine::Action::kRepair);
  }
  KB_TRY(access.Apply(configuration.directives()));
  KB_TRY(server.Listen());
  KB_TRY(cluster.Start());
  // Only once the folder is ours, or a server that is refused would remove the other's pid file.
  bool has_pid_file = false;
  const auto write_pid_file = [&] {
    if (!std::exchange(has_pid_file, true)) process.WritePidFile();
  };
  KB_TRY(storage.Start([&] {
    write_pid_file();
    launcher.ReportLoading(clock);
    server.TurnWithoutWaiting();
  }));
  replication.Start();
  write_pid_file();
  if (!engine.stopping()) {
    Log(LogLevel::kNotice, "Keybell {}: Ready to accept connections", Version());
    launcher.ReportReady();
  }
  server.Run();
  launcher.ReportStopping();
  cluster.Leave();
  return engine.failure().ok() ? Ok() : Error(engine.failure().message());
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
