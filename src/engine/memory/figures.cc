#include "engine/memory/figures.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "engine/memory/client_memory.h"

namespace keybell {

MemoryWatch::MemoryWatch(Engine& engine) : engine_(engine), startup_(DataMemory()) {}

void MemoryWatch::Observe() {
  // By the first turn all features are there, and perhaps stored data too.
  if (!std::exchange(started_, true) && engine_.keyspace().size() == 0) startup_ = DataMemory();
  if (const size_t used = UsedMemory(); used > peak_) {
    peak_ = used;
    peak_unix_seconds_ = engine_.clock().WallMicros() / kMicrosPerSecond;
  }
}

// One serves a burst of requests, unless much memory has come or gone meanwhile.
const MemoryWatch::Reading& MemoryWatch::RecentReading() {
  constexpr int64_t kFreshMicros = 10 * kMicrosPerMilli;
  constexpr size_t kMuch = 4 * kMiB;
  const int64_t now = engine_.clock().SteadyMicros();
  if (!reading_ || now - reading_->time > kFreshMicros || UsedMemory() > reading_->used + kMuch ||
      FreedMemory() > reading_->freed + kMuch) {
    reading_ = {now, UsedMemory(), FreedMemory(), ResidentMemory(), PageUse::Now()};
  }
  return *reading_;
}

MemoryFigures MemoryWatch::Measure() {
  Observe();
  const Reading& reading = RecentReading();
  MemoryFigures figures{UsedMemory(),     DataMemory(),  peak_,   peak_unix_seconds_,
                        reading.resident, reading.pages, startup_};
  figures.unmade_copies = UnmadeCopies();
  figures.peak = peak_ = std::max(peak_, figures.used);
  for (const auto& [id, client] : engine_.clients().all()) {
    (client.role == Client::Role::kReplica ? figures.replicas : figures.clients) +=
        BuffersOf(client);
  }
  figures.journal = engine_.journal().pending().size();
  const size_t rest = BufferMemory() - std::min(BufferMemory(), figures.replicas + figures.journal);
  figures.clients = std::min(figures.clients, rest);  // a reply can share a key's bytes
  figures.other_buffers = rest - figures.clients;
  for (const Database& db : engine_.keyspace().databases()) {
    figures.indexes += db.store().table().memory() + db.store().deadlines().memory();
  }
  return figures;
}

}  // namespace keybell
