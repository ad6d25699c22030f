#include "types/stream.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/memory.h"

namespace keybell {
namespace {

// Looks up rising IDs. Behind a stuck consumer each is the next entry, which takes no search.
class PendingWalk {
 public:
  explicit PendingWalk(const PendingList& pending) : pending_(&pending), at_(pending.First()) {}

  bool Has(StreamId id) {
    if (at_ && at_->id < id) at_.Next();
    if (at_ && at_->id < id) at_ = pending_->Seek(id);
    return at_ && at_->id == id;
  }

 private:
  const PendingList* pending_;
  PendingList::Cursor at_;
};

}  // namespace

void* Stream::Meter::do_allocate(size_t size, size_t /*alignment*/) {
  bytes_ += size;
  return Allocate(size);
}

void Stream::Meter::do_deallocate(void* block, size_t size, size_t /*alignment*/) {
  bytes_ -= size;
  Free(block);
}

Stream::Body::Body(const Body& other) : Object(other), records(other.records), groups(&meter) {
  for (const auto& [name, group] : other.groups) {
    groups.emplace(std::piecewise_construct, std::tie(name), std::forward_as_tuple(group, &meter));
  }
}

size_t Stream::Body::memory() const {
  size_t bytes = sizeof(*this) + meter.bytes() + records.memory();
  for (const auto& [name, group] : groups) bytes += group.pending().memory();
  return bytes;
}

ConsumerGroup* Stream::Body::FindGroup(std::string_view name) {
  const auto found = groups.find(name);
  return found == groups.end() ? nullptr : &found->second;
}

ConsumerGroup& Stream::AddGroup(std::string_view name) {
  return body().groups.emplace(name, &body().meter).first->second;
}

bool Stream::RemoveGroup(std::string_view name) {
  const auto found = groups().find(name);
  if (found == groups().end()) return false;
  body().groups.erase(found);
  return true;
}

bool Stream::IsNeeded(StreamId id) const {
  return std::ranges::any_of(groups(), [id](const auto& named) {
    return named.second.last_id < id || named.second.pending().Find(id);
  });
}

bool Stream::ForgetPending(StreamId id) {
  bool found = false;
  for (auto& [name, group] : body().groups) found |= group.pending().Erase(id);
  return found;
}

size_t Stream::Trim(const TrimRule& rule, References references,
                    FunctionRef<void(StreamId)> removing) {
  if (references == References::kKeep) return records().Trim(rule);
  if (references == References::kDelete) {
    return records().Trim(rule, StreamId::Max(), [&](StreamId id) {
      removing(id);
      ForgetPending(id);
      return true;
    });
  }
  StreamId read_by_all = StreamId::Max();
  std::vector<PendingWalk> walks;
  for (const auto& [name, group] : groups()) {
    read_by_all = std::min(read_by_all, group.last_id);
    walks.emplace_back(group.pending());
  }
  return records().Trim(rule, read_by_all, [&](StreamId id) {
    if (std::ranges::any_of(walks, [id](PendingWalk& walk) { return walk.Has(id); })) return false;
    removing(id);
    return true;
  });
}

}  // namespace keybell
