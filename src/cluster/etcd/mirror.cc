#include "cluster/etcd/mirror.h"

#include <algorithm>

namespace keybell::cluster::etcd {

Status Mirror::Replace(Answer read) {
  Etcd::Records records;
  for (Change& change : read.changes) records[std::move(change.key)] = std::move(change.record);
  if (read.revision == 0 || std::ssize(records) != read.count) {
    return Error("its list of records is incomplete");
  }
  const auto same = [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.revision == right.second.revision &&
           left.second.lease == right.second.lease && left.second.value == right.second.value;
  };
  if (!records_ || !std::ranges::equal(*records_, records, same)) {
    records_ = std::move(records);
    changed_ = true;
  }
  cluster_id_ = std::move(read.cluster_id);
  revision_ = read.revision;
  return Ok();
}

bool Mirror::CatchUp(Answer read) {
  if (read.revision < revision_) return true;
  const auto added = std::ranges::count_if(
      read.changes, [this](const Change& change) { return !records_->contains(change.key); });
  if (std::ssize(*records_) + added != read.count) return false;
  Apply(std::move(read.changes));
  revision_ = read.revision;
  return true;
}

void Mirror::Apply(std::vector<Change> events) {
  const int64_t known = revision_;
  for (Change& event : events) {
    if (event.record.revision <= known) continue;
    revision_ = std::max(revision_, event.record.revision);
    changed_ = true;
    if (event.deleted) {
      records_->erase(event.key);
    } else {
      (*records_)[std::move(event.key)] = std::move(event.record);
    }
  }
}

}  // namespace keybell::cluster::etcd
