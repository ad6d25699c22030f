#include "base/shared_block.h"

#include "base/memory.h"

namespace keybell {

void SharedBlock::LetGo() {
  if (--state_->holders > 0) return;
  FreeBuffer(state_->bytes);
  Disown();
}

}  // namespace keybell
