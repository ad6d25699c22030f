#include "base/memory.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include <atomic>
#include <fstream>
#include <limits>
#include <string>
#include <utility>

#include "base/allocator.h"
#include "base/bytes.h"

namespace keybell {
namespace {

// What all threads have settled. A sum is below zero while a block has been freed and its
// allocation is not yet settled.
std::atomic<int64_t> settled_used = 0;
std::atomic<int64_t> settled_data = 0;
std::atomic<uint64_t> settled_freed = 0;
std::atomic<size_t> buffer_memory = 0;
std::atomic<int64_t> all_unmade_copies = 0;

// What one thread has done since it last settled.
struct Ledger {
  uint64_t freed() const { return *totals.freed - freed_before; }
  int64_t used() const {
    return static_cast<int64_t>(*totals.allocated - allocated_before - freed()) + unmade_copies;
  }
  int64_t data() const { return used() - set_aside; }

  ThreadTotals totals{};
  uint64_t allocated_before = 0;
  uint64_t freed_before = 0;
  int64_t set_aside = 0;
  int64_t unmade_copies = 0;
};

Ledger& OwnLedger() {
  thread_local Ledger ledger;
  if (ledger.totals.allocated == nullptr) [[unlikely]] {
    ledger.totals = TotalsOfThisThread();
  }
  return ledger;
}

size_t WithUntotalled(int64_t bytes) {
  return std::max<int64_t>(bytes + static_cast<int64_t>(UntotalledMemory()), 0);
}

// Unlike libuv's figure, this includes the caches that the kernel would give up.
size_t MachineMemoryLeft() {
  std::ifstream figures("/proc/meminfo");
  std::string name;
  for (size_t kib = 0; figures >> name >> kib;) {
    if (name == "MemAvailable:") return kib * kKiB;
    figures.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return MachineMemory();
}

// The limit of the process's cgroup, or 0. Before 1.45, libuv knows only the first cgroup version.
size_t CgroupLimit() {
  size_t limit = uv_get_constrained_memory();
  if (limit == 0) std::ifstream("/sys/fs/cgroup/memory.max") >> limit;
  return limit;
}

// What `ulimit -v` leaves. The allocator maps up to twice what it hands out, and keeps mapped what
// has been freed, so each of the two figures can be too low.
size_t AddressSpaceLeft() {
  constexpr size_t kCodeAndStacks = 64 * kMiB;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
  const auto left_by = [&limit](size_t taken) {
    return limit.rlim_cur - std::min(limit.rlim_cur, taken);
  };
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return std::max(left_by(pages * getpagesize() + 2 * UnmadeCopies()),
                  left_by(kCodeAndStacks + 2 * UsedMemory()) / 2);
}

}  // namespace

size_t AllocatedSize(const void* block) { return malloc_usable_size(const_cast<void*>(block)); }

void CountAsBuffer(const void* block) {
  const size_t allocated = AllocatedSize(block);
  buffer_memory += allocated;
  SetAside(static_cast<int64_t>(allocated));
}

void CountAsData(const void* block) {
  const size_t allocated = AllocatedSize(block);
  buffer_memory -= allocated;
  SetAside(-static_cast<int64_t>(allocated));
}

void* AllocateBuffer(size_t size) {
  void* block = Allocate(size);
  CountAsBuffer(block);
  return block;
}

void FreeBuffer(void* block) {
  CountAsData(block);
  Free(block);
}

// The allocator starts a large block anywhere in its first page, unless told otherwise, and it then
// keeps a page more resident: a quarter more for 16 kB.
char* AllocateBytes(size_t size) {
  constexpr size_t kPage = 4 * kKiB;
  if (size <= kLargestSmallBlock) return static_cast<char*>(Allocate(size));
  void* block = nullptr;
  KB_CHECK(posix_memalign(&block, kPage, size) == 0 && "out of memory");
  return static_cast<char*>(block);
}

void SetAside(int64_t bytes) { OwnLedger().set_aside += bytes; }

void CountUnmadeCopy(int64_t bytes) {
  OwnLedger().unmade_copies += bytes;
  all_unmade_copies += bytes;
}

void SettleMemory() {
  Ledger& ledger = OwnLedger();
  settled_used += ledger.used();
  settled_data += ledger.data();
  settled_freed += ledger.freed();
  ledger = {ledger.totals, *ledger.totals.allocated, *ledger.totals.freed};
}

size_t UsedMemory() { return WithUntotalled(settled_used + OwnLedger().used()); }
size_t DataMemory() { return WithUntotalled(settled_data + OwnLedger().data()); }
size_t BufferMemory() { return buffer_memory; }
size_t UnmadeCopies() { return std::max<int64_t>(all_unmade_copies, 0); }
uint64_t FreedMemory() { return settled_freed + OwnLedger().freed(); }

size_t ResidentMemory() {
  size_t resident = 0;
  uv_resident_set_memory(&resident);
  return resident;
}

size_t MachineMemory() { return uv_get_total_memory(); }

size_t AvailableMemory() {
  const size_t resident = ResidentMemory();
  size_t reach = resident + MachineMemoryLeft();
  if (const size_t limit = CgroupLimit(); limit != 0) reach = std::min(reach, limit);
  // Pages that are allocated and not yet touched are spoken for, though the kernel counts them
  // free.
  return std::min(reach - std::min(reach, std::max(resident, UsedMemory())), AddressSpaceLeft());
}

}  // namespace keybell
