#include "http/backend.h"

#include "engine/engine.h"
#include "storage/storage.h"

namespace keybell::http {

Backend::Backend(Engine& engine, Storage& storage, FeedCatalog& feeds)
    : engine_(engine), storage_(storage), feeds_(feeds), xread_(*engine.commands().Find("xread")) {
  reader_.authenticated = true;
}

Backend::Health Backend::ReadHealth() const {
  // Without a key, so that a node of a cluster answers for itself.
  static constexpr std::string_view kWords[] = {"xread"};
  const Status admitted = engine_.Admit(reader_, xread_, kWords);
  if (admitted.ok()) {
    return engine_.keyspace().IsPausedFor(Keyspace::Pause::kLease) ? Health::kStale
                                                                   : Health::kReady;
  }
  return admitted.message().starts_with("MASTERDOWN") ? Health::kStale : Health::kLoading;
}

Backend::Health Backend::health() const {
  const bool failing = storage_.log().failing() || storage_.dump().stops_writes();
  return failing ? Health::kDiskFailing : ReadHealth();
}

bool Backend::HasLogged(uint64_t position, EventStream::Await await) const {
  if (await == EventStream::Await::kNothing) return true;
  LogWriter& writer = storage_.log().writer();
  if (!writer.is_open()) return true;
  const Journal& journal = engine_.journal();
  if (journal.position() - journal.pending().size() < position) return false;
  if (writer.synced_changes() >= position) return true;
  if (writer.policy() == kSyncAlways) return false;
  // Each change of a feed demands a sync, so without a demand all records are on disk.
  return await == EventStream::Await::kWrite || !engine_.holds().sync_demanded();
}

std::string_view NameOf(Backend::Health health) {
  constexpr std::string_view kNames[] = {"ready", "loading", "stale", "disk-failing"};
  return kNames[static_cast<size_t>(health)];
}

}  // namespace keybell::http
