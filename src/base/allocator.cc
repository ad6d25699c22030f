#include "base/allocator.h"

#include "base/check.h"

namespace {

constexpr size_t kCacheLine = 64;

}  // namespace

#ifdef KEYBELL_SANITIZE

#include <malloc.h>

#include <cstring>

// NOLINTNEXTLINE: part of the sanitizers' interface, for which GCC ships no header.
extern "C" size_t __sanitizer_get_current_allocated_bytes();

namespace keybell {

std::string_view AllocatorName() { return "libc"; }
std::string AllocatorReport() { return "This allocator gives no report.\n"; }

ThreadTotals TotalsOfThisThread() {
  static constexpr uint64_t kNothing = 0;
  return {&kNothing, &kNothing};
}

size_t UntotalledMemory() { return __sanitizer_get_current_allocated_bytes(); }

void* AllocateZeroedLines(size_t size) {
  void* block = memalign(kCacheLine, size);
  KB_CHECK(block != nullptr && "out of memory");
  return std::memset(block, 0, size);
}

void FreeSized(void* block, size_t size) {
  KB_CHECK(malloc_usable_size(block) == size);
  free(block);
}

PageUse PageUse::Now() { return {}; }
void ReleasePagesInBackground() {}
void ReleasePagesNow() {}
void ReleasePagesWithin(void* /*start*/, size_t /*size*/) {}
bool LiesInSparsePages(const void* /*address*/) { return false; }
DensePlacement::DensePlacement() {}
DensePlacement::~DensePlacement() {}

}  // namespace keybell

#else

#include <fmt/core.h>
#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include <array>
#include <memory>
#include <thread>

#include "base/priority.h"

// Idle pages go within a quarter of a second. Blocks of the size that long lists are made of come
// 32 at a time, not 8.
const char* malloc_conf =
    "dirty_decay_ms:250,muzzy_decay_ms:0,max_background_threads:1,slab_sizes:3584-3584:28";

namespace keybell {
namespace {

template <typename T>
T Read(const char* name) {
  T value{};
  size_t size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T can be a pointer
  KB_CHECK(mallctl(name, static_cast<void*>(&value), &size, nullptr, 0) == 0);
  return value;
}

template <typename T>
void Write(const char* name, T value) {
  mallctl(name, nullptr, nullptr, &value, sizeof(value));
}

// The run of pages that holds a small block, and all runs of its size class.
struct Utilization {
  const char* filling_run;
  size_t free_blocks;
  size_t blocks;
  size_t run_size;
  size_t free_blocks_in_class;
  size_t blocks_in_class;
};

Utilization UtilizationAt(const void* address) {
  static const auto query = [] {
    std::array<size_t, 3> path{};
    size_t length = path.size();
    KB_CHECK(mallctlnametomib("experimental.utilization.query", path.data(), &length) == 0);
    return path;
  }();
  Utilization found{};
  size_t size = sizeof(found);
  mallctlbymib(query.data(), query.size(), &found, &size, static_cast<void*>(&address),
               sizeof(address));
  return found;
}

}  // namespace

std::string_view AllocatorName() {
  constexpr std::string_view kWithCommit = "jemalloc-" JEMALLOC_VERSION;
  return kWithCommit.substr(0, kWithCommit.find('-', sizeof("jemalloc")));
}

std::string AllocatorReport() {
  std::string report;
  malloc_stats_print([](void* to, const char* text) { *static_cast<std::string*>(to) += text; },
                     &report, nullptr);
  return report;
}

ThreadTotals TotalsOfThisThread() {
  return {Read<uint64_t*>("thread.allocatedp"), Read<uint64_t*>("thread.deallocatedp")};
}

size_t UntotalledMemory() { return 0; }

void* AllocateZeroedLines(size_t size) {
  // Not on huge pages: the first touch of one can take milliseconds.
  void* block = mallocx(size, MALLOCX_ALIGN(kCacheLine) | MALLOCX_ZERO);
  KB_CHECK(block != nullptr && "out of memory");
  return block;
}

void ReleasePagesWithin(void* start, size_t size) {
  static const auto page_size = Read<size_t>("arenas.page");
  if (std::align(page_size, page_size, start, size) != nullptr) {
    madvise(start, size - size % page_size, MADV_DONTNEED);
  }
}

void FreeSized(void* block, size_t size) { sdallocx(block, size, 0); }

PageUse PageUse::Now() {
  static const std::string idle_pages = fmt::format("stats.arenas.{}.pdirty", MALLCTL_ARENAS_ALL);
  static const auto page_size = Read<size_t>("arenas.page");
  Write<uint64_t>("epoch", 1);
  return {Read<size_t>("stats.allocated"), Read<size_t>("stats.active"),
          Read<size_t>(idle_pages.c_str()) * page_size, Read<size_t>("stats.resident")};
}

void ReleasePagesInBackground() {
  // The allocator's thread inherits the priority of the one that starts it.
  std::jthread([] {
    SetPriority(Priority::kUpkeep);
    Write("background_thread", true);
  }).join();
}

void ReleasePagesNow() {
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
}

bool LiesInSparsePages(const void* address) {
  constexpr size_t kBlocksPerHarmlessGap = 32;
  const Utilization run = UtilizationAt(address);
  const bool filling =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(run.filling_run) <
      run.run_size;
  return !filling && run.free_blocks_in_class * kBlocksPerHarmlessGap > run.blocks_in_class &&
         run.free_blocks * run.blocks_in_class >= run.free_blocks_in_class * run.blocks;
}

DensePlacement::DensePlacement() { Write("thread.tcache.enabled", false); }
DensePlacement::~DensePlacement() { Write("thread.tcache.enabled", true); }

}  // namespace keybell

#endif
