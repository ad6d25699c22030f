#include "engine/memory/memory_upkeep.h"

#include <algorithm>

#include "engine/memory/memory_limit.h"
#include "engine/statistics/statistics.h"

namespace keybell {
namespace {

size_t Above(size_t amount, size_t level) { return amount - std::min(amount, level); }

// How far the pages in use may pass the limit. The rest of the promised 1.25 times and 32 MB is for
// the allocator's own records and the program.
size_t HeadroomOver(size_t limit) { return limit / 5 + 16 * kMiB; }

uint64_t EverAllocated() { return UsedMemory() - UnmadeCopies() + FreedMemory(); }

}  // namespace

MemoryUpkeep::MemoryUpkeep(Engine& engine) : engine_(engine) {
  const auto inspect_soon = [this] {
    if (!defragments_) pass_.reset();
    next_inspection_ = 0;
    return Ok();
  };
  engine.settings().Add({"activedefrag", YesNoValue(defragments_),
                         "Whether data is moved together, so that thinly used pages can be freed.",
                         0, inspect_soon});
  engine.AddJob([this](const TimeSlice& slice) { return Run(slice); });
  engine.info().Add("Memory",
                    [this](InfoWriter& out) { out.Field("active_defrag_running", pass_ ? 1 : 0); });
  engine.info().Add("Stats", [this](InfoWriter& out) {
    out.Field("active_defrag_hits", moved_);
    out.Field("active_defrag_misses", kept_);
  });
  engine.info().OnReset([this] { moved_ = kept_ = 0; });
}

Wake MemoryUpkeep::Run(const TimeSlice& slice) {
  constexpr int64_t kDisposerPollMicros = 50 * kMicrosPerMilli;
  const bool disposing = engine_.keyspace().disposer().pending() > 0;
  if (FreedMemory() >= next_inspection_) Inspect();
  if (pass_) return Defragment(slice);
  return disposing ? Wake{.steady = slice.start() + kDisposerPollMicros} : Wake();
}

size_t MemoryUpkeep::tolerated_waste() const {
  const size_t harmless = pages_.allocated / 16 + 6 * kMiB;
  return std::max(harmless, stubborn_waste_ + harmless / 2);
}

void MemoryUpkeep::Inspect() {
  constexpr size_t kLeastBetweenInspections = 4 * kMiB;
  // Less is not worth the calls, and more would keep clients waiting.
  constexpr size_t kLeastReleased = 4 * kMiB;
  constexpr size_t kMostReleased = 12 * kMiB;

  pages_ = PageUse::Now();
  stubborn_waste_ = std::min(stubborn_waste_, pages_.waste());
  size_t margin = Above(tolerated_waste(), pages_.waste());
  if (margin == 0 && defragments_ && !pass_) {
    pass_.emplace(engine_.keyspace());
    compactor_ = Compactor();
  }
  if (const size_t limit = engine_.memory_limit().limit(); limit != 0) {
    const size_t over = Above(pages_.active + pages_.idle, limit);
    const size_t allowed = HeadroomOver(limit) / 2;
    if (over > allowed && pages_.idle >= kLeastReleased && pages_.idle <= kMostReleased) {
      ReleasePagesNow();
    }
    margin = std::min(margin, Above(allowed, over));
  }
  next_inspection_ = FreedMemory() + std::max(margin, kLeastBetweenInspections);
}

// Writes can make gaps faster than a fair share of the time closes them. The nearer that brings the
// pages to their bound, the longer clients wait. 0 means that there is no hurry.
int64_t MemoryUpkeep::SlicesPerTurn() const {
  // A client can wait for two turns: that in which its request came, and that in which it runs.
  constexpr size_t kMostSlices = 7;
  // Pages hardly grow while less than this is allocated in a turn, and short turns then do as well.
  constexpr uint64_t kQuietTurn = 4 * kKiB;
  const size_t limit = engine_.memory_limit().limit();
  if (limit == 0) return 0;
  const size_t most = EverAllocated() - allocated_after_slice_ < kQuietTurn ? 1 : kMostSlices;
  const size_t over = std::min(Above(pages_.waste(), stubborn_waste_), Above(pages_.active, limit));
  const size_t headroom = HeadroomOver(limit);
  const size_t late = Above(over, headroom / 3);
  return static_cast<int64_t>(std::min(late * 2 * kMostSlices / headroom + (late > 0), most));
}

Wake MemoryUpkeep::Defragment(const TimeSlice& slice) {
  constexpr int64_t kUnhurriedPeriod = 5 * kSliceMicros;
  // A pass that moves fewer than one block in this many has done what can be done.
  constexpr uint64_t kBlocksPerMove = 64;

  const int64_t slices = SlicesPerTurn();
  if (slices == 0 && slice.start() < next_slice_) return {.steady = next_slice_};
  next_slice_ = slice.start() + kUnhurriedPeriod;

  const Compactor before = compactor_;
  bool complete = false;
  {
    const LatencyMonitor::Timer timer(engine_.statistics().latency, "active-defrag-cycle");
    const DensePlacement dense;
    // Giving back pages may have taken some of the time.
    const int64_t left = slice.start() + slices * kSliceMicros - engine_.clock().SteadyMicros();
    const TimeSlice allowed(engine_.clock(), std::max(left, kSliceMicros));
    complete = pass_->Continue(compactor_, allowed);
  }
  allocated_after_slice_ = EverAllocated();
  moved_ += compactor_.moved() - before.moved();
  kept_ += compactor_.kept() - before.kept();
  if (complete) {
    pass_.reset();
    const bool in_vain = compactor_.moved() * kBlocksPerMove <= compactor_.kept();
    stubborn_waste_ = in_vain ? SIZE_MAX : 0;
  }
  if (complete) Inspect();
  if (pass_ && slices > 0) next_inspection_ = 0;
  if (!pass_) return {};
  return slices > 0 ? Wake::Now() : Wake{.steady = next_slice_};
}

}  // namespace keybell
