#include <algorithm>
#include <memory>

#include "base/allocator.h"
#include "base/memory.h"
#include "engine/memory/memory.h"
#include "engine/memory/memory_limit.h"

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

std::string Ratio(size_t part, size_t whole) {
  return fmt::format("{:.2f}",
                     static_cast<double>(part) / static_cast<double>(std::max<size_t>(whole, 1)));
}

void WriteInfo(InfoWriter& out, Engine& engine, size_t peak) {
  const size_t used = UsedMemory();
  const size_t not_counted = used - std::min(used, DataMemory());
  const size_t resident = ResidentMemory();
  const PageUse pages = PageUse::Now();
  WriteBytes(out, "used_memory", used);
  WriteBytes(out, "used_memory_rss", resident);
  WriteBytes(out, "used_memory_peak", std::max(peak, used));
  out.Field("allocator_allocated", pages.allocated);
  out.Field("allocator_active", pages.active);
  out.Field("allocator_resident", pages.resident);
  WriteBytes(out, "total_system_memory", MachineMemory());
  WriteBytes(out, "maxmemory", engine.memory_limit().limit());
  out.Field("maxmemory_policy", engine.memory_limit().policy_name());
  out.Field("allocator_frag_ratio", Ratio(pages.active, pages.allocated));
  out.Field("allocator_frag_bytes", pages.waste());
  out.Field("mem_fragmentation_ratio", Ratio(resident, used));
  out.Field("mem_fragmentation_bytes", static_cast<int64_t>(resident - used));
  out.Field("mem_not_counted_for_evict", not_counted);
  out.Field("mem_clients_normal", BufferMemory());
  out.Field("mem_allocator", AllocatorName());
  out.Field("lazyfree_pending_objects", engine.keyspace().disposer().pending());
}

// MEMORY USAGE key [SAMPLES count]
Status Usage(Call& call) {
  ArgReader reader(call.args_from(3));
  // Every value knows its size, so nothing is sampled.
  while (reader.Accept("samples", 1)) {
    if (reader.Integer() < 0) reader.Fail();
  }
  KB_TRY(reader.Finish());
  const Entry* entry = call.db.Peek(call.args[2]);
  if (entry == nullptr) return call.reply.Null();
  const Value value = entry->value();
  return call.reply.Integer(entry->memory() + (value.boxed() ? value.object().memory() : 0));
}

// MEMORY PURGE
Status Purge(Call& call) {
  ReleasePagesNow();
  return call.reply.Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"memory", nullptr, -2, 0, {}, {},
     "Tells how memory is used."},
    {"memory|usage", Usage, -3, kReadOnly, {Key(2, kRO)}, {},
     "Counts the bytes that a key and its value take."},
    {"memory|purge", Purge, 2, 0, {}, {},
     "Gives unused pages back to the system at once."},
};
// clang-format on

}  // namespace

void AddMemoryReports(Engine& engine) {
  engine.commands().Add(Group::kServer, kRows);
  const auto peak = std::make_shared<size_t>();
  engine.AddJob([peak](const TimeSlice& /*slice*/) {
    *peak = std::max(*peak, UsedMemory());
    return Wake();
  });
  engine.info().Add("Memory", [&engine, peak](InfoWriter& out) { WriteInfo(out, engine, *peak); });
}

}  // namespace keybell
