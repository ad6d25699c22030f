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

MemoryFigures MemoryWatch::Measure() {
  Observe();
  MemoryFigures figures{UsedMemory(),     DataMemory(),   peak_,   peak_unix_seconds_,
                        ResidentMemory(), PageUse::Now(), startup_};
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
