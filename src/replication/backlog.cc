#include "replication/backlog.h"

#include <algorithm>

namespace keybell {

void Backlog::Reset(uint64_t offset) {
  blocks_.clear();
  start_ = end_ = offset;
}

void Backlog::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t used = (end_ - start_) % kBlockSize;
    if (used == 0) blocks_.emplace_back(static_cast<char*>(AllocateBuffer(kBlockSize)));
    const std::string_view part = bytes.substr(0, kBlockSize - used);
    CopyTo(blocks_.back().get() + used, part);
    end_ += part.size();
    bytes.remove_prefix(part.size());
  }
}

std::string_view Backlog::From(uint64_t offset) const {
  const size_t skipped = (offset - start_) % kBlockSize;
  return {blocks_[(offset - start_) / kBlockSize].get() + skipped,
          std::min<size_t>(kBlockSize - skipped, end_ - offset)};
}

void Backlog::TrimTo(uint64_t offset) {
  for (; start_ + kBlockSize <= std::min(offset, end_); start_ += kBlockSize) blocks_.pop_front();
}

}  // namespace keybell
