#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// What the allocator can be asked and told. Sanitizer builds use one that tells nothing.
namespace keybell {

std::string_view AllocatorName();
// All that it knows, in its own words.
std::string AllocatorReport();

// The calling thread's running totals, in bytes. Reading them costs nothing.
struct ThreadTotals {
  const uint64_t* allocated;
  const uint64_t* freed;
};
ThreadTotals TotalsOfThisThread();
// The bytes in use that no thread's totals show.
size_t UntotalledMemory();

// Zero-filled and aligned to a cache line. Pages of a large block cost nothing until touched.
void* AllocateZeroedLines(size_t size);

// Quicker than Free, which has to look the size up. It must be the one that was asked for.
void FreeSized(void* block, size_t size);

// In bytes. Asking takes tens of microseconds.
struct PageUse {
  static PageUse Now();

  // The gaps between blocks.
  size_t waste() const { return active > allocated ? active - allocated : 0; }

  size_t allocated = 0;
  size_t active = 0;    // the pages that hold those blocks
  size_t idle = 0;      // pages that hold nothing, and are still resident
  size_t resident = 0;  // all those pages, and the allocator's own
};

// Starts a thread that gives idle pages back to the kernel. Call it after any fork.
void ReleasePagesInBackground();
void ReleasePagesNow();
// For a part of a block whose bytes are of no more use. They may then read as zeros.
void ReleasePagesWithin(void* start, size_t size);

// Larger blocks have pages to themselves.
inline constexpr size_t kLargestSmallBlock = size_t{14} * 1024;
// Whether a block shares its pages with unusually few others, so that moving it may free them. The
// address is that of a block, or any within a small one.
bool LiesInSparsePages(const void* address);

// While this lives, the thread's new blocks fill the gaps of few pages. Otherwise they would take
// the places of those that it freed last.
class DensePlacement {
 public:
  DensePlacement();
  DensePlacement(const DensePlacement&) = delete;
  DensePlacement& operator=(const DensePlacement&) = delete;
  ~DensePlacement();
};

}  // namespace keybell
