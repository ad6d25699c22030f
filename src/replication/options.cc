#include "replication/options.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace keybell {
namespace {

// A supervisor's choice must not reach the config file.
SettingValue PrimaryValue(ReplicationOptions& options) {
  std::optional<Address>& primary = options.primary;
  return {[&options, &primary] {
            const bool shown = primary && options.supervisor == nullptr;
            return shown ? fmt::format("{} {}", primary->host, primary->port) : "";
          },
          [&primary](std::string_view text) -> Status {
            const auto words = SplitWords(text);
            if (words && words->empty()) {
              primary.reset();
              return Ok();
            }
            if (!words || words->size() != 2) return Error("takes a host and a port");
            KB_TRY(primary, ParsePrimary((*words)[0], (*words)[1]));
            return Ok();
          }};
}

}  // namespace

Result<std::optional<Address>> ParsePrimary(std::string_view host, std::string_view port) {
  constexpr size_t kLongestHost = 255;
  if (EqualsIgnoringCase(host, "no") && EqualsIgnoringCase(port, "one")) {
    return std::optional<Address>();
  }
  const auto number = ParseInteger(port);
  if (!number || *number < 0 || *number > UINT16_MAX) return Error("Invalid master port");
  // The host goes into INFO and the config file.
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; };
  if (host.empty() || host.size() > kLongestHost || !std::ranges::all_of(host, is_plain)) {
    return Error("Invalid master host");
  }
  return std::optional(Address{std::string(host), static_cast<int>(*number)});
}

void ReplicationOptions::AddTo(Settings& settings, const std::function<Status()>& rules_changed) {
  settings.Add({"replicaof", PrimaryValue(*this),
                "The host and port of this server's primary. REPLICAOF changes it.",
                kFixed | kManyWords, rules_changed, "slaveof"});
  settings.Add({"masteruser",
                TextValue(user),
                "The user as which a replica logs in to its primary.",
                kSecret,
                {},
                "primaryuser"});
  settings.Add({"masterauth",
                TextValue(password),
                "The password that a replica gives its primary.",
                kSecret,
                {},
                "primaryauth"});
  settings.Add({"replica-read-only",
                YesNoValue(read_only),
                "A replica refuses writes. With no, it takes them, and keeps them to itself.",
                0,
                {},
                "slave-read-only"});
  settings.Add({"replica-serve-stale-data",
                YesNoValue(serve_stale),
                "A replica answers reads while its link is down.",
                0,
                {},
                "slave-serve-stale-data"});
  settings.Add({"replica-ignore-maxmemory",
                YesNoValue(ignore_memory_limit),
                "A replica leaves eviction to its primary. With no, it also evicts by itself.",
                0,
                {},
                "slave-ignore-maxmemory"});
  settings.Add({"replica-priority",
                IntegerValue(priority, 0, INT32_MAX),
                "Sentinel promotes the replica with the lowest, but never one with 0.",
                0,
                {},
                "slave-priority"});
  settings.Add(
      {"replica-announced", YesNoValue(announced), "Sentinel names this replica to its clients."});
  settings.Add(
      {"replica-announce-ip",
       TextValue(announced_host),
       "The address that a replica gives as its own, if not the one that it connects from.",
       0,
       {},
       "slave-announce-ip"});
  settings.Add({"replica-announce-port",
                IntegerValue(announced_port, 0, UINT16_MAX),
                "The port that a replica gives as its own; 0 is the one that it listens on.",
                0,
                {},
                "slave-announce-port"});
  settings.Add({"repl-backlog-size", BytesValue(backlog_size, 1, INT64_MAX),
                "How much of the latest changes is kept for replicas that lose their link."});
  settings.Add({"repl-backlog-ttl", IntegerValue(backlog_seconds, 0, INT32_MAX),
                "Seconds without a replica after which a primary frees that; 0 is never."});
  settings.Add({"repl-timeout", IntegerValue(timeout_seconds, 1, INT32_MAX),
                "Seconds of silence after which either end closes a link."});
  settings.Add({"repl-ping-replica-period",
                IntegerValue(ping_seconds, 1, INT32_MAX),
                "Seconds between a primary's signs of life. Keep it below repl-timeout.",
                0,
                {},
                "repl-ping-slave-period"});
  settings.Add({"min-replicas-to-write", IntegerValue(min_replicas, 0, INT32_MAX),
                "A primary refuses writes while fewer replicas than this are in touch.", 0,
                rules_changed, "min-slaves-to-write"});
  settings.Add({"min-replicas-max-lag", IntegerValue(max_lag_seconds, 0, INT32_MAX),
                "The most seconds since its last report for a replica to be in touch.", 0,
                rules_changed, "min-slaves-max-lag"});
  settings.Add({"shutdown-timeout", IntegerValue(stop_wait_seconds, 0, INT32_MAX),
                "The most seconds that a stop waits for replicas to catch up."});
}

}  // namespace keybell
