#include "base/shared_block.h"

#include "base/memory.h"

namespace keybell {

void SharedBlock::StartStoring() {
  if (state_->storers++ == 0) return CountAsData(data());
  CountUnmadeCopy(static_cast<int64_t>(AllocatedSize(data())));
}

void SharedBlock::StopStoring() {
  if (--state_->storers == 0) return CountAsBuffer(data());
  CountUnmadeCopy(-static_cast<int64_t>(AllocatedSize(data())));
}

void SharedBlock::LetGo() {
  if (--state_->holders > 0) return;
  FreeBuffer(state_->bytes);
  Disown();
}

}  // namespace keybell
