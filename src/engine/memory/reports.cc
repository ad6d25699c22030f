#include <algorithm>
#include <charconv>
#include <memory>
#include <utility>

#include "base/allocator.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "engine/memory/figures.h"
#include "engine/memory/memory.h"
#include "engine/memory/memory_limit.h"

namespace keybell {
namespace {

std::string WithTwoDecimals(double number) {
  char text[kMaxNumberSize];
  return {text, std::to_chars(text, std::end(text), number, std::chars_format::fixed, 2).ptr};
}

std::string ForPeople(size_t bytes) {
  if (bytes < kKiB) return fmt::format("{}B", bytes);
  std::string_view units = "KMGTPE";
  double amount = static_cast<double>(bytes) / kKiB;
  for (; amount >= kKiB; amount /= kKiB) units.remove_prefix(1);
  return WithTwoDecimals(amount) + units.front();
}

double Share(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<size_t>(whole, 1));
}
std::string Ratio(size_t part, size_t whole) { return WithTwoDecimals(Share(part, whole)); }
std::string Percent(size_t part, size_t whole) { return Ratio(100 * part, whole) + "%"; }
int64_t Excess(size_t amount, size_t level) { return static_cast<int64_t>(amount - level); }

void WriteInfo(InfoWriter& out, Engine& engine, const MemoryFigures& figures) {
  static const size_t machine_memory = MachineMemory();
  const size_t used = figures.used;
  const PageUse& pages = figures.pages;
  const size_t not_counted = used - std::min(used, figures.data);
  WriteBytes(out, "used_memory", used);
  WriteBytes(out, "used_memory_rss", figures.resident);
  WriteBytes(out, "used_memory_peak", figures.peak);
  out.Field("used_memory_peak_time", figures.peak_unix_seconds);
  out.Field("used_memory_peak_perc", Percent(used, figures.peak));
  out.Field("used_memory_overhead", figures.overhead());
  out.Field("used_memory_startup", figures.startup);
  out.Field("used_memory_dataset", figures.dataset());
  out.Field("used_memory_dataset_perc", Percent(figures.dataset(), figures.beyond_startup()));
  out.Field("allocator_allocated", pages.allocated);
  out.Field("allocator_active", pages.active);
  out.Field("allocator_resident", pages.resident);
  WriteBytes(out, "total_system_memory", machine_memory);
  WriteBytes(out, "maxmemory", engine.memory_limit().limit());
  out.Field("maxmemory_policy", engine.memory_limit().policy_name());
  out.Field("allocator_frag_ratio", Ratio(pages.active, pages.allocated));
  out.Field("allocator_frag_bytes", pages.waste());
  out.Field("allocator_rss_ratio", Ratio(pages.resident, pages.active));
  out.Field("allocator_rss_bytes", Excess(pages.resident, pages.active));
  out.Field("rss_overhead_ratio", Ratio(figures.resident, pages.resident));
  out.Field("rss_overhead_bytes", Excess(figures.resident, pages.resident));
  out.Field("mem_fragmentation_ratio", Ratio(figures.resident, figures.allocated()));
  out.Field("mem_fragmentation_bytes", Excess(figures.resident, figures.allocated()));
  out.Field("mem_not_counted_for_evict", not_counted);
  out.Field("mem_clients_slaves", figures.replicas);
  out.Field("mem_clients_normal", figures.clients);
  out.Field("mem_aof_buffer", figures.journal);
  out.Field("mem_allocator", AllocatorName());
  out.Field("lazyfree_pending_objects", engine.keyspace().disposer().pending());
}

MemoryFigures Measure(const Call& call) {
  return static_cast<MemoryWatch*>(call.command.owner)->Measure();
}

// MEMORY STATS
Status Stats(Call& call) {
  const MemoryFigures figures = Measure(call);
  const PageUse& pages = figures.pages;
  Keyspace& keyspace = call.engine.keyspace();
  const size_t keys = keyspace.size();
  const std::pair<std::string_view, size_t> amounts[] = {
      {"peak.allocated", figures.peak},
      {"total.allocated", figures.used},
      {"startup.allocated", figures.startup},
      {"clients.slaves", figures.replicas},
      {"clients.normal", figures.clients},
      {"aof.buffer", figures.journal},
      {"overhead.total", figures.overhead()},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys == 0 ? 0 : figures.beyond_startup() / keys},
      {"dataset.bytes", figures.dataset()},
      {"allocator.allocated", pages.allocated},
      {"allocator.active", pages.active},
      {"allocator.resident", pages.resident},
      {"allocator-fragmentation.bytes", pages.waste()},
      {"allocator-rss.bytes", Excess(pages.resident, pages.active)},
      {"rss-overhead.bytes", Excess(figures.resident, pages.resident)},
      {"fragmentation.bytes", Excess(figures.resident, figures.allocated())}};
  const std::pair<std::string_view, double> ratios[] = {
      {"dataset.percentage", 100 * Share(figures.dataset(), figures.beyond_startup())},
      {"peak.percentage", 100 * Share(figures.used, figures.peak)},
      {"allocator-fragmentation.ratio", Share(pages.active, pages.allocated)},
      {"allocator-rss.ratio", Share(pages.resident, pages.active)},
      {"rss-overhead.ratio", Share(figures.resident, pages.resident)},
      {"fragmentation", Share(figures.resident, figures.allocated())}};
  const auto in_use = std::ranges::count_if(keyspace.databases(), &Database::size);

  call.reply.Map(std::size(amounts) + std::size(ratios) + in_use);
  for (const auto& [name, amount] : amounts) {
    call.reply.Bulk(name);
    call.reply.Integer(amount);
  }
  for (const auto& [name, ratio] : ratios) {
    call.reply.Bulk(name);
    call.reply.Double(ratio);
  }
  for (const Database& db : keyspace.databases()) {
    if (db.size() == 0) continue;
    call.reply.Bulk(fmt::format("db.{}", db.index()));
    call.reply.Map(2);
    call.reply.Bulk("overhead.hashtable.main");
    call.reply.Integer(db.store().table().memory());
    call.reply.Bulk("overhead.hashtable.expires");
    call.reply.Integer(db.store().deadlines().memory());
  }
  return Ok();
}

// MEMORY DOCTOR
Status Diagnose(Call& call) {
  const MemoryFigures figures = Measure(call);
  std::string text;
  const auto remark = [&](size_t bytes, std::string_view finding) {
    if (bytes < std::max(16 * kMiB, figures.used / 4)) return;
    text += fmt::format("{} {}\n", ForPeople(bytes), finding);
  };
  remark(figures.peak - figures.used, "more were in use at the peak. Leave room for that.");
  remark(figures.pages.waste(), "lie in gaps between blocks, which activedefrag closes.");
  remark(figures.pages.idle, "of unused pages are still resident. MEMORY PURGE returns them.");
  remark(figures.clients, "are in clients' buffers. CLIENT LIST shows whose.");
  remark(figures.replicas, "wait to be sent to replicas.");
  const MemoryLimit& limit = call.engine.memory_limit();
  if (limit.limit() != 0 && figures.data > limit.limit() / 10 * 9 &&
      limit.policy_name() == "noeviction") {
    text += "Over 90% of maxmemory is used, and nothing may be evicted: writes will be refused.\n";
  }
  if (text.empty())
    text = fmt::format("{} are in use, and nothing stands out.\n", ForPeople(figures.used));
  return call.reply.Verbatim(text);
}

// MEMORY MALLOC-STATS
Status AskAllocator(Call& call) { return call.reply.Verbatim(AllocatorReport()); }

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
  static_cast<MemoryWatch*>(call.command.owner)->Forget();
  return call.reply.Ok();
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"memory", nullptr, -2, 0, {}, {},
     "Tells how memory is used."},
    {"memory|usage", Usage, -3, kReadOnly, {Key(2, kRO)}, {},
     "Counts the bytes that a key and its value take."},
    {"memory|stats", Stats, 2, 0, {}, {},
     "Tells where the memory is."},
    {"memory|doctor", Diagnose, 2, 0, {}, {},
     "Points out what takes much memory besides the data."},
    {"memory|malloc-stats", AskAllocator, 2, 0, {}, {},
     "Gives the allocator's own report."},
    {"memory|purge", Purge, 2, 0, {}, {},
     "Gives unused pages back to the system at once."},
};
// clang-format on

}  // namespace

void WriteBytes(InfoWriter& out, std::string_view name, size_t bytes) {
  out.Field(name, bytes);
  out.Field(std::string(name).append("_human"), ForPeople(bytes));
}

void AddMemoryReports(Engine& engine) {
  const auto watch = std::make_shared<MemoryWatch>(engine);
  engine.commands().Add(Group::kServer, kRows, watch.get());
  engine.AddJob([watch](const TimeSlice& /*slice*/) {
    watch->Observe();
    return Wake();
  });
  engine.info().Add(
      "Memory", [&engine, watch](InfoWriter& out) { WriteInfo(out, engine, watch->Measure()); });
}

}  // namespace keybell
