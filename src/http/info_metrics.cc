#include "http/info_metrics.h"

namespace keybell::http {
namespace {

// clang-format off
constexpr InfoMetric kRows[] = {
    {"uptime_seconds", "uptime_in_seconds", "Time since start-up."},
    {"cpu_user_seconds_total", "used_cpu_user", "Processor time in the server."},
    {"cpu_system_seconds_total", "used_cpu_sys", "Processor time in the kernel."},

    {"commands_processed_total", "total_commands_processed", "Commands that have run."},
    {"commands_total", "cmdstat_*calls", "Calls of a command.", "command"},
    {"commands_duration_seconds_total", "cmdstat_*usec", "Time in a command.", "command", 1e6},
    {"commands_rejected_total", "cmdstat_*rejected_calls", "Calls refused before they ran.", "command"},
    {"commands_failed_total", "cmdstat_*failed_calls", "Calls that ran and gave an error.", "command"},
    {"slow_commands_total", "slowlog_commands_count", "Calls slow enough for SLOWLOG."},
    {"errors_total", "errorstat_*count", "Error replies.", "code"},

    {"clients", "connected_clients", "Connected clients."},
    {"clients_limit", "maxclients", "The setting maxclients."},
    {"blocked_clients", "blocked_clients", "Clients that wait in a command."},
    {"subscribers", "pubsub_clients", "Clients with subscriptions."},
    {"tracking_clients", "tracking_clients", "Clients with tracking on."},
    {"connections_total", "total_connections_received", "Clients that were admitted."},
    {"connections_rejected_total", "rejected_connections", "Clients that were turned away."},
    {"clients_dropped_for_output_total", "client_output_buffer_limit_disconnections",
     "Subscribers and other clients that were closed for unread output."},
    {"clients_evicted_total", "evicted_clients", "Clients that were closed for maxmemory-clients."},
    {"authentication_failures_total", "acl_access_denied_auth", "Wrong names or passwords."},
    {"network_received_bytes_total", "total_net_input_bytes", "Bytes from clients."},
    {"network_sent_bytes_total", "total_net_output_bytes", "Bytes to clients."},
    {"http_connections", "http_connections", "Connections to http-port."},
    {"http_streams", "http_streams", "Those of them that are sent events."},

    {"memory_used_bytes", "used_memory", "Allocated memory."},
    {"memory_exempt_bytes", "mem_not_counted_for_evict", "The part of it that maxmemory does not limit."},
    {"memory_resident_bytes", "used_memory_rss", "Resident memory."},
    {"memory_limit_bytes", "maxmemory", "The setting maxmemory; 0 is no limit."},

    {"keys", "db*keys", "Keys in a database.", "db"},
    {"keys_with_deadline", "db*expires", "Those of them that will expire.", "db"},
    {"keyspace_hits_total", "keyspace_hits", "Reads that found their key."},
    {"keyspace_misses_total", "keyspace_misses", "Reads that did not."},
    {"expired_keys_total", "expired_keys", "Keys that expired."},
    {"expired_fields_total", "expired_subkeys", "Hash fields that expired."},
    {"evicted_keys_total", "evicted_keys", "Keys that were evicted."},
    {"key_events_total", "eventstat_*count", "Key events, whether or not anybody listened.", "event"},

    {"log_enabled", "aof_enabled", "1 with appendonly yes."},
    {"log_write_failing", "aof_last_write_status=err", "1 while the log cannot be written."},
    {"log_size_bytes", "aof_current_size", "The size of the log's files."},
    {"log_syncing", "aof_pending_bio_fsync", "1 while a sync is under way."},
    {"log_rewriting", "aof_rewrite_in_progress", "1 while the log is being rewritten."},
    {"log_rewrite_failing", "aof_last_bgrewrite_status=err", "1 if the last rewrite failed."},
    {"snapshot_saving", "rdb_bgsave_in_progress", "1 while a snapshot is being saved."},
    {"snapshot_failing", "rdb_last_bgsave_status=err", "1 if the last snapshot failed."},
    {"snapshot_timestamp_seconds", "rdb_last_save_time", "When the last snapshot was saved, or start-up."},
    {"snapshot_unsaved_changes", "rdb_changes_since_last_save", "Changes since then."},

    {"is_replica", "role=slave", "1 on a replica."},
    {"replication_offset_bytes", "master_repl_offset", "The position in the replication stream."},
    {"primary_link_up", "master_link_status=up", "On a replica: 1 while it follows its primary."},
    {"replicas", "connected_slaves", "Connected replicas."},
    {"full_syncs_total", "sync_full", "Times that a replica was sent all data."},
    {"partial_syncs_total", "sync_partial_ok", "Times that one went on where it had stopped."},
};
// clang-format on

}  // namespace

std::span<const InfoMetric> InfoMetrics() { return kRows; }

}  // namespace keybell::http
