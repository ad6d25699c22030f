#include "load/options.h"

#include "base/numbers.h"

namespace keybell::load {

const std::string_view kUsage = R"(Usage: keybell-load MODE (--port N | --socket PATH) [flags]

Loads a server on this machine, checks every reply and prints what it measured as JSON.

  --resp3                 speak RESP3
  --tls                   speak TLS, trusting any certificate
  --patience-ms N         how long to wait for the server (60000)

Mode "traffic" repeats a round of commands. SIGTERM ends it early, with its figures.
  --command TEMPLATE      the round's next command, its arguments parted by spaces
  --expect LINES          that command's reply: a first line or a type's sign, or several
                          parted by |, such as '$64|$-1' or ':' (anything but an error)
  --connections N         (50)
  --pipeline N            commands in a batch, a whole number of rounds (32)
  --requests N            stop after this many commands, a whole number of rounds
  --duration-ms N         or start no batch after this time
  --cpu-ms N              or once the server has used this much CPU time
  --warm-up-ms N          first run unmeasured, for this much of the server's CPU time
  --seed N                of the random numbers (1)
  --server-pid N          also report that process's CPU time
  --subscribe TEMPLATE    a command for one channel or pattern, such as 'PSUBSCRIBE __key*'
  --http-port N           or subscribe there to the events of the feed named `feed`
  --subscribers N         connections that subscribe (1)
  --subscriptions N       how many times each sends it (1)
  --messages-per-round N  what each subscriber must receive; without it, messages are only counted

Placeholders in a template. A number is padded with zeros to the width of HIGH.
  {random:LOW-HIGH}       drawn uniformly
  {own:LOW-HIGH}          the same, from a share of the numbers that is this connection's alone
  {zipf:LOW-HIGH}         drawn with a weight of about 1/rank
  {next:LOW-HIGH}         counts up, and starts again
  {next:LOW-HIGH:N}       the same, but stays at each number for N rounds
  {same}                  the number before it
  {same:N}                the round's Nth number
  {bytes:N}               N bytes of filler
  {noise:N}               N letters that do not compress, always the same ones
  {file:PATH}             what the file holds

Mode "lateness" times each `expired` event against its key's deadline.
  --keys N                (2000)
  --spread-ms N           the time over which they fall due (2000)

Mode "mass-expiry" lets keys fall due at one instant, and times the last event and another
client's reads.
  --keys N                (2000)

Those two need notify-keyspace-events Ex on the server.

Mode "feed-lateness" is "lateness" for a worker that blocks on a feed of `expired` records.

Mode "drain" lets workers read and acknowledge all records, 100 at a time.
  --records N             how many there must be, each with a seq and a 64-byte value (0)
  --connections N         workers (50)
  --server-pid N          also report that process's CPU time

Those two speak RESP2, and need a stream named `feed` with a group named `workers`.
)";

namespace {

struct NumberFlag {
  std::string_view name;
  int64_t Options::* field;
  int64_t least;
  int64_t most;
};

constexpr int64_t kHourInMillis = 3'600'000;

constexpr NumberFlag kNumberFlags[] = {
    {"--port", &Options::port, 1, UINT16_MAX},
    {"--server-pid", &Options::server_pid, 1, INT32_MAX},
    {"--patience-ms", &Options::patience_ms, 1, kHourInMillis},
    {"--connections", &Options::connections, 1, 10'000},
    {"--pipeline", &Options::pipeline, 1, 100'000},
    {"--requests", &Options::requests, 1, 10'000'000'000},
    {"--duration-ms", &Options::duration_ms, 1, kHourInMillis},
    {"--cpu-ms", &Options::cpu_ms, 1, kHourInMillis},
    {"--warm-up-ms", &Options::warm_up_ms, 0, kHourInMillis},
    {"--http-port", &Options::http_port, 1, UINT16_MAX},
    {"--seed", &Options::seed, 0, INT64_MAX},
    {"--subscribers", &Options::subscribers, 1, 10'000},
    {"--subscriptions", &Options::subscriptions, 1, 1'000'000},
    {"--messages-per-round", &Options::messages_per_round, 0, 1'000'000},
    {"--keys", &Options::keys, 1, 100'000'000},
    {"--spread-ms", &Options::spread_ms, 0, kHourInMillis},
    {"--records", &Options::records, 0, 100'000'000},
};

Status SetNumber(Options& options, std::string_view name, std::string_view value) {
  for (const NumberFlag& flag : kNumberFlags) {
    if (flag.name != name) continue;
    const auto number = ParseInteger(value);
    if (!number || *number < flag.least || *number > flag.most) {
      return Error("{} takes a number from {} to {}, not '{}'", name, flag.least, flag.most, value);
    }
    options.*flag.field = *number;
    return Ok();
  }
  return Error("unknown flag {}", name);
}

Status Set(Options& options, std::string_view name, std::string_view value) {
  if (name == "--socket") {
    options.unix_socket = value;
  } else if (name == "--subscribe") {
    options.subscribe = value;
  } else if (name == "--command") {
    options.round.push_back({.text = std::string(value)});
  } else if (name == "--expect") {
    if (options.round.empty()) return Error("--expect must follow a --command");
    options.round.back().expected = value;
  } else {
    return SetNumber(options, name, value);
  }
  return Ok();
}

}  // namespace

Result<Options> ParseOptions(std::span<const std::string_view> args) {
  if (args.empty()) return Error("no mode given; see --help");
  Options options{.mode = std::string(args[0])};
  for (size_t i = 1; i < args.size(); ++i) {
    const std::string_view name = args[i];
    if (name == "--resp3" || name == "--tls") {
      (name == "--tls" ? options.tls : options.resp3) = true;
      continue;
    }
    if (++i == args.size()) return Error("{} needs a value", name);
    KB_TRY(Set(options, name, args[i]));
  }
  if ((options.port == 0) == options.unix_socket.empty()) {
    return Error("give either --port or --socket");
  }
  return options;
}

}  // namespace keybell::load
