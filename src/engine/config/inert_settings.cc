#include <string>
#include <vector>

#include "base/check.h"
#include "base/text.h"
#include "engine/config/config.h"

namespace keybell {
namespace {

struct Kind {
  enum { kAnyText, kBoolean, kNumber, kSize, kChoice } type;
  int64_t min = 0;
  int64_t max = 0;
  std::string_view choices = {};
};

constexpr Kind kText{Kind::kAnyText};
constexpr Kind kYesNo{Kind::kBoolean};
constexpr Kind Integer(int64_t min, int64_t max = INT64_MAX) { return {Kind::kNumber, min, max}; }
constexpr Kind Bytes(int64_t min, int64_t max = INT64_MAX) { return {Kind::kSize, min, max}; }
constexpr Kind OneOf(std::string_view choices) { return {Kind::kChoice, 0, 0, choices}; }

struct Inert {
  std::string_view name;
  std::string_view default_value;
  Kind kind;
  uint8_t flags = 0;
  std::string_view alias = {};
};

// These tune the internals of Redis or Valkey, which Keybell does not share. They are checked,
// stored and read back, and have no effect. Those marked kFileOnly are retired there too.
constexpr Inert kInternals[] = {
    {"active-defrag-cycle-max", "25", Integer(1, 99)},
    {"active-defrag-cycle-min", "1", Integer(1, 99)},
    {"active-defrag-cycle-us", "500", Integer(0, 100000)},
    {"active-defrag-ignore-bytes", "104857600", Bytes(1)},
    {"active-defrag-max-scan-fields", "1000", Integer(1)},
    {"active-defrag-threshold-lower", "10", Integer(0, 1000)},
    {"active-defrag-threshold-upper", "100", Integer(0, 1000)},
    {"active-expire-effort", "1", Integer(1, 10)},
    {"activerehashing", "yes", kYesNo},
    {"always-show-logo", "no", kYesNo, kFixed},
    {"aof-rewrite-cpulist", "", kText, kFixed, "aof_rewrite_cpulist"},
    {"bgsave-cpulist", "", kText, kFixed, "bgsave_cpulist"},
    {"bio-cpulist", "", kText, kFixed, "bio_cpulist"},
    {"crash-log-enabled", "yes", kYesNo},
    {"crash-memcheck-enabled", "yes", kYesNo},
    {"debug-context", "", kText},
    {"disable-thp", "yes", kYesNo, kFixed},
    {"dynamic-hz", "yes", kYesNo},
    {"events-per-io-thread", "2", Integer(0), kFileOnly},
    {"extended-redis-compatibility", "no", kYesNo},
    {"hash-max-listpack-entries", "512", Integer(0), 0, "hash-max-ziplist-entries"},
    {"hash-max-listpack-value", "64", Bytes(0), 0, "hash-max-ziplist-value"},
    {"hash-seed", "", kText, kFixed | kSecret},
    {"hide-user-data-from-log", "no", kYesNo},
    {"hz", "10", Integer(0, INT32_MAX)},
    {"ignore-warnings", "", kText},
    {"io-threads-always-active", "no", kYesNo},
    {"io-threads-do-reads", "no", kYesNo, kFileOnly},
    {"jemalloc-bg-thread", "yes", kYesNo},
    {"key-load-delay", "0", Integer(INT32_MIN, INT32_MAX)},
    {"lazyexpire-nested-arbitrary-keys", "yes", kYesNo},
    {"lazyfree-lazy-eviction", "no", kYesNo},
    {"lazyfree-lazy-expire", "no", kYesNo},
    {"lazyfree-lazy-server-del", "no", kYesNo},
    {"lazyfree-lazy-user-del", "no", kYesNo},
    {"lazyfree-lazy-user-flush", "no", kYesNo},
    {"list-compress-depth", "0", Integer(0, INT32_MAX)},
    {"list-max-listpack-size", "-2", Integer(INT32_MIN, INT32_MAX), 0, "list-max-ziplist-size"},
    {"list-max-ziplist-entries", "512", Integer(0), kFileOnly},
    {"list-max-ziplist-value", "64", Bytes(0), kFileOnly},
    {"loading-process-events-interval-bytes", "524288", Integer(1024, INT32_MAX)},
    {"locale-collate", "", kText},
    {"lookahead", "16", Integer(1, INT32_MAX)},
    {"lua-replicate-commands", "yes", kYesNo, kFileOnly},
    {"max-new-connections-per-cycle", "10", Integer(1, 1000)},
    {"max-new-tls-connections-per-cycle", "1", Integer(1, 1000)},
    {"min-io-threads-avoid-copy-reply", "7", Integer(0, INT32_MAX)},
    {"min-string-size-avoid-copy-reply", "16384", Integer(0, INT32_MAX)},
    {"min-string-size-avoid-copy-reply-threaded", "65536", Integer(0, INT32_MAX)},
    {"prefetch-batch-max-size", "16", Integer(0, 128)},
    {"proc-title-template", "{title} {listen-addr} {server-mode}", kText},
    {"server-cpulist", "", kText, kFixed, "server_cpulist"},
    {"set-max-intset-entries", "512", Integer(0)},
    {"set-max-listpack-entries", "128", Integer(0)},
    {"set-max-listpack-value", "64", Integer(0)},
    {"set-proc-title", "yes", kYesNo, kFixed},
    {"stream-node-max-bytes", "4096", Bytes(0)},
    {"stream-node-max-entries", "100", Integer(0)},
    {"use-exit-on-panic", "no", kYesNo},
    {"watchdog-period", "0", Integer(0, INT32_MAX)},
    {"zset-max-listpack-entries", "128", Integer(0), 0, "zset-max-ziplist-entries"},
    {"zset-max-listpack-value", "64", Bytes(0), 0, "zset-max-ziplist-value"},
};

// These adjust features that Keybell lacks, and have no effect either. A feature that is built
// deletes its rows.
constexpr Inert kOfMissingFeatures[] = {
    {"aof-disable-auto-gc", "no", kYesNo},
    {"aof-load-corrupt-tail-max-size", "0", Integer(0)},
    {"aof-rewrite-incremental-fsync", "yes", kYesNo},
    {"aof-timestamp-enabled", "no", kYesNo},
    {"aof-use-rdb-preamble", "yes", kYesNo},
    {"array-slice-size", "4096", Integer(256, 65536)},
    {"array-sparse-kmax", "10", Integer(0, 256)},
    {"array-sparse-kmin", "5", Integer(0, 256)},
    {"availability-zone", "", kText},
    {"cluster-allow-pubsubshard-when-down", "yes", kYesNo},
    {"cluster-allow-replica-migration", "yes", kYesNo},
    {"cluster-announce-bus-port", "0", Integer(0, 65535)},
    {"cluster-announce-client-ipv4", "", kText},
    {"cluster-announce-client-ipv6", "", kText},
    {"cluster-announce-client-port", "0", Integer(0, 65535)},
    {"cluster-announce-client-tls-port", "0", Integer(0, 65535)},
    {"cluster-announce-human-nodename", "", kText},
    {"cluster-blacklist-ttl", "60", Integer(0)},
    {"cluster-compatibility-sample-ratio", "0", Integer(0, 100)},
    {"cluster-config-file", "nodes.conf", kText, kFixed},
    {"cluster-config-save-behavior", "sync", OneOf("sync best-effort")},
    {"cluster-databases", "1", Integer(1, INT32_MAX), kFixed},
    {"cluster-link-sendbuf-limit", "0", Bytes(0)},
    {"cluster-manual-failover-timeout", "5000", Integer(1, INT32_MAX)},
    {"cluster-message-gossip-perc", "10", Integer(1, 100)},
    {"cluster-migration-barrier", "1", Integer(0, INT32_MAX)},
    {"cluster-node-timeout", "15000", Integer(0)},
    {"cluster-ping-interval", "0", Integer(0)},
    {"cluster-port", "0", Integer(0, 65535), kFixed},
    {"cluster-replica-validity-factor", "10", Integer(0, INT32_MAX), 0,
     "cluster-slave-validity-factor"},
    {"cluster-require-full-coverage", "no", kYesNo},
    {"cluster-slot-migration-handoff-max-lag-bytes", "1048576", Bytes(0)},
    {"cluster-slot-migration-log-max-len", "1000", Integer(0)},
    {"cluster-slot-migration-max-archived-tasks", "32", Integer(1, INT32_MAX)},
    {"cluster-slot-migration-sync-buffer-drain-timeout", "60000", Integer(0)},
    {"cluster-slot-migration-write-pause-timeout", "10000", Integer(0)},
    {"cluster-slot-stats-enabled", "no", kText, kManyWords},
    {"commandlog-execution-slower-than", "10000", Integer(-1)},
    {"commandlog-large-reply-max-len", "128", Integer(0)},
    {"commandlog-large-request-max-len", "128", Integer(0)},
    {"commandlog-reply-larger-than", "1048576", Integer(-1)},
    {"commandlog-request-larger-than", "1048576", Integer(-1)},
    {"commandlog-slow-execution-max-len", "128", Integer(0)},
    {"dual-channel-replication-enabled", "no", kYesNo},
    {"enable-debug-assert", "no", kYesNo, kFixed},
    {"enable-module-command", "no", OneOf("no yes local"), kFixed},
    {"key-memory-histograms", "no", kYesNo},
    {"log-format", "legacy", OneOf("legacy logfmt json")},
    {"log-timestamp-format", "legacy", OneOf("legacy iso8601 milliseconds")},
    {"lua-enable-deprecated-api", "no", kYesNo, kFixed, "lua-enable-insecure-api"},
    {"maxmemory-eviction-tenacity", "10", Integer(0, 100)},
    {"mptcp", "no", kYesNo, kFixed},
    {"no-appendfsync-on-rewrite", "no", kYesNo},
    {"oom-score-adj", "no", OneOf("no yes relative absolute")},
    {"oom-score-adj-values", "0 200 800", kText, kManyWords},
    {"propagation-error-behavior", "ignore", OneOf("ignore panic panic-on-replicas")},
    {"rdb-del-sync-files", "no", kYesNo},
    {"rdb-key-save-delay", "0", Integer(INT32_MIN, INT32_MAX)},
    {"rdb-save-incremental-fsync", "yes", kYesNo},
    {"rdb-version-check", "strict", OneOf("strict relaxed")},
    {"rdbchecksum", "yes", kYesNo, kFixed},
    {"rdma-bind", "", kText, kManyWords},
    {"rdma-completion-vector", "-1", Integer(-1, 1024), kFixed},
    {"rdma-rx-size", "1048576", Bytes(0), kFixed},
    {"repl-disable-tcp-nodelay", "no", kYesNo},
    {"repl-diskless-load", "disabled", OneOf("disabled on-empty-db swapdb flushdb")},
    {"repl-diskless-sync", "yes", kYesNo},
    {"repl-diskless-sync-delay", "5", Integer(0, INT32_MAX)},
    {"repl-diskless-sync-max-replicas", "0", Integer(0, INT32_MAX)},
    {"repl-mptcp", "no", kYesNo, kFixed},
    {"repl-rdb-channel", "yes", kYesNo},
    {"replica-full-sync-buffer-limit", "0", Bytes(0)},
    {"replica-ignore-disk-write-errors", "no", kYesNo},
    {"replica-lazy-flush", "no", kYesNo, 0, "slave-lazy-flush"},
    {"sanitize-dump-payload", "no", OneOf("no yes clients")},
    {"slot-migration-max-failover-repl-bytes", "0", kText},
    {"stream-idmp-duration", "100", Integer(1, 86400)},
    {"stream-idmp-maxsize", "100", Integer(1, 10000)},
    {"syslog-enabled", "no", kYesNo, kFixed},
    {"syslog-facility", "local0", kText, kFixed},
    {"syslog-ident", "redis", kText, kFixed},
    {"vset-force-single-threaded-execution", "no", kYesNo},
};

SettingValue OwnedChoice(std::string_view choices) {
  struct Choice {
    std::vector<std::string> words;
    std::vector<std::string_view> names;
    int index = 0;
  };
  return StandaloneValue(Choice{*SplitWords(choices)}, [](Choice& choice) {
    choice.names.assign(choice.words.begin(), choice.words.end());
    return ChoiceValue(choice.index, choice.names);
  });
}

SettingValue ValueOf(const Kind& kind) {
  switch (kind.type) {
    case Kind::kBoolean:
      return StandaloneValue(false, YesNoValue);
    case Kind::kNumber:
      return StandaloneValue(int64_t{0},
                             [&](int64_t& n) { return IntegerValue(n, kind.min, kind.max); });
    case Kind::kSize:
      return StandaloneValue(size_t{0},
                             [&](size_t& n) { return BytesValue(n, kind.min, kind.max); });
    case Kind::kChoice:
      return OwnedChoice(kind.choices);
    case Kind::kAnyText:
      break;
  }
  return StandaloneValue(std::string(), TextValue);
}

void Add(Settings& settings, std::span<const Inert> rows, std::string_view summary) {
  for (const Inert& row : rows) {
    SettingValue value = ValueOf(row.kind);
    KB_CHECK(value.set(row.default_value).ok());
    const uint8_t flags = row.flags | kNoEffect;
    settings.Add({row.name, std::move(value), summary, flags, {}, row.alias});
  }
}

}  // namespace

void AddInertSettings(Settings& settings) {
  Add(settings, kInternals, "These tune the internals of Redis or Valkey:");
  Add(settings, kOfMissingFeatures, "These adjust features that Keybell lacks:");
}

}  // namespace keybell
