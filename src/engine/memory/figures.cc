#include "engine/memory/figures.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"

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
    if (client.role == Client::Role::kReplica) figures.replicas += client.output.memory();
  }
  figures.journal = engine_.journal().pending().size();
  figures.clients = BufferMemory() - std::min(BufferMemory(), figures.replicas + figures.journal);
  for (const Database& db : engine_.keyspace().databases()) {
    figures.indexes += db.store().table().memory() + db.store().deadlines().memory();
  }
  return figures;
}

}  // namespace keybell
