#include "engine/memory_info.h"

#include <unistd.h>

#include "base/memory.h"
#include "engine/engine.h"

namespace keybell {
namespace {

std::string ForPeople(size_t bytes) {
  if (bytes < kKiB) return fmt::format("{}B", bytes);
  std::string_view units = "KMGTPE";
  double amount = static_cast<double>(bytes) / kKiB;
  for (; amount >= kKiB; amount /= kKiB) units.remove_prefix(1);
  return fmt::format("{:.2f}{}", amount, units.front());
}

void WriteBytes(InfoWriter& out, std::string_view name, size_t bytes) {
  out.Field(name, bytes);
  out.Field(fmt::format("{}_human", name), ForPeople(bytes));
}

}  // namespace

void AddMemoryInfo(Engine& engine) {
  engine.info().Add("Memory", [&engine](InfoWriter& out) {
    const size_t used = UsedMemory();
    const size_t resident = ResidentMemory();
    WriteBytes(out, "used_memory", used);
    WriteBytes(out, "used_memory_rss", resident);
    WriteBytes(out, "total_system_memory", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    out.Field("mem_fragmentation_ratio",
              fmt::format("{:.2f}", static_cast<double>(resident) / static_cast<double>(used)));
    out.Field("mem_clients_normal", BufferMemory());
    out.Field("lazyfree_pending_objects", engine.keyspace().disposer().pending());
  });
}

}  // namespace keybell
