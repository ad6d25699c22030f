#include "engine/admin/admin.h"

namespace keybell {
namespace {

void WriteStats(InfoWriter& out, const KeyspaceStats& stats) {
  out.Field("keyspace_hits", stats.hits);
  out.Field("keyspace_misses", stats.misses);
  out.Field("expired_keys", stats.expired_keys);
  out.Field("expired_subkeys", stats.expired_elements);
  out.Field("evicted_keys", stats.evicted_keys);
  out.Field("expired_lateness_p50_usec", stats.expiry_lateness_micros.Quantile(0.5));
  out.Field("expired_lateness_p99_usec", stats.expiry_lateness_micros.Quantile(0.99));
  out.Field("expired_lateness_max_usec", stats.expiry_lateness_micros.max());
}

void WriteDatabases(InfoWriter& out, Keyspace& keyspace) {
  for (const Database& db : keyspace.databases()) {
    if (db.size() == 0) continue;
    const EntryStore& store = db.store();
    out.Field(
        fmt::format("db{}", db.index()),
        fmt::format("keys={},expires={},avg_ttl={},subexpiry={}", db.size(), store.deadline_count(),
                    std::max<int64_t>(store.mean_deadline() - db.now(), 0),
                    store.keys_with_element_deadlines()));
  }
}

void WriteEvents(InfoWriter& out, const Observers& observers) {
  for (size_t i = 0; i < kEventCount; ++i) {
    const std::string_view name = kEventTable[i].name;
    const uint64_t count = observers.count(static_cast<Event>(i));
    if (name.empty() || count == 0) continue;
    out.Field(fmt::format("eventstat_{}", name), fmt::format("count={}", count));
  }
}

}  // namespace

void AddKeyspaceInfo(Engine& engine) {
  Keyspace& keyspace = engine.keyspace();
  engine.info().Add("Stats", [&keyspace](InfoWriter& out) { WriteStats(out, keyspace.stats()); });
  engine.info().Add("Keyspace", [&keyspace](InfoWriter& out) { WriteDatabases(out, keyspace); });
  engine.info().Add("Cluster", [&keyspace](InfoWriter& out) {
    out.Field("cluster_enabled", keyspace.by_slot() ? 1 : 0);
  });
  engine.info().Add("Eventstats",
                    [&keyspace](InfoWriter& out) { WriteEvents(out, keyspace.observers()); });
  engine.info().OnReset([&keyspace] {
    keyspace.stats() = {};
    keyspace.observers().ResetCounts();
  });
}

}  // namespace keybell
