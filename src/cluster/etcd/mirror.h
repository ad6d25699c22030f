#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "cluster/etcd/etcd.h"
#include "cluster/etcd/messages.h"

namespace keybell::cluster::etcd {

// The records, always exactly as they were at one revision. It is fed by a watch and by reads,
// whose answers overtake one another.
class Mirror {
 public:
  const Etcd::Records* records() const { return records_ ? &*records_ : nullptr; }
  int64_t revision() const { return revision_; }
  // Whether the records have changed since the last call.
  bool TakeChanged() { return std::exchange(changed_, false); }

  // Whether a linearizable answer, to a request that was made at revision `asked_at`, shows that
  // etcd has lost the history that these records come from.
  bool IsDisownedBy(const Answer& answer, int64_t asked_at) const {
    return answer.cluster_id != cluster_id_ || answer.revision < asked_at;
  }

  // Takes a read of all records, during which nothing else was applied. Only this can go back.
  Status Replace(Answer read);
  // Takes a read of what has changed since an earlier revision(). That does not name deleted keys,
  // so if there are any this does nothing, and returns false.
  bool CatchUp(Answer read);
  // Takes the next events of a watch that began at an earlier revision().
  void Apply(std::vector<Change> events);

 private:
  std::optional<Etcd::Records> records_;
  std::string cluster_id_;
  int64_t revision_ = 0;
  bool changed_ = false;
};

}  // namespace keybell::cluster::etcd
