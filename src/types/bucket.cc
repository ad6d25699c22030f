#include "types/bucket.h"

#include "base/compactor.h"
#include "base/memory.h"

namespace keybell {
namespace {

// Spills grow a pair of words at a time, which is the allocator's step.
size_t SpillBytes(size_t items) { return (items + 2) / 2 * 2 * sizeof(uint64_t); }

}  // namespace

void Bucket::Set(size_t index, uint8_t tag, void* item) {
  if (InSpill(index)) {
    spill()[1 + index - kKept] = uint64_t{tag} << kTagShift | reinterpret_cast<uint64_t>(item);
  } else {
    SetInline(index, tag, item);
  }
}

void Bucket::AppendToSpill(uint8_t tag, void* item) {
  if (!spilled()) {
    const uint8_t ninth_tag = tags_[kKept];
    void* ninth = pointer(kKept);
    SetInline(kKept, 0, Allocate(SpillBytes(2)));
    count_ = kSpilled;
    spill()[0] = 1;
    Set(kKept, ninth_tag, ninth);
  } else if (const size_t items = spill()[0]; SpillBytes(items + 1) != SpillBytes(items)) {
    SetInline(kKept, 0, Reallocate(spill(), SpillBytes(items + 1)));
  }
  Set(kKept + spill()[0]++, tag, item);
}

void Bucket::Remove(size_t index) {
  const size_t last = size() - 1;
  Set(index, tag(last), item(last));
  if (!spilled()) {
    --count_;
  } else if (uint64_t* words = spill(); --words[0] == 1) {
    SetInline(kKept, tag(kKept), item(kKept));
    count_ = kSlots;
    Free(words);
  }
}

void Bucket::Clear() {
  if (spilled()) Free(spill());
  count_ = 0;
}

void Bucket::MoveSpill(Compactor& compactor) {
  if (spilled()) SetInline(kKept, 0, compactor.Move(spill()));
}

}  // namespace keybell
