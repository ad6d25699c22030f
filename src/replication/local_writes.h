#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "engine/engine.h"
#include "replication/history.h"

namespace keybell {

// What `replica-read-only no` needs. A replica only hides overdue keys, and then nothing may be
// written, so a client's write runs as on a primary: it expires the overdue keys that it meets.
// The primary knows nothing of the deadlines that such writes set, so they are kept here.
class LocalWrites final : private CommandWatcher {
 public:
  LocalWrites(Engine& engine, History& history) : engine_(engine), history_(history) {}

  // On for as long as this server is a replica.
  void Switch(bool on);
  // Two jobs. The second is for `replica-ignore-maxmemory no`.
  Wake Expire(const TimeSlice& slice);
  Wake Evict(const TimeSlice& slice);

 private:
  using Name = std::pair<int, std::string>;

  void BeforeCommand(const Call& call) override;
  void AfterCommand(const Call& call) override;
  uint64_t CountRemovals() const;
  void Remember(const Name& name);
  void Forget();

  Engine& engine_;
  History& history_;
  std::map<Name, int64_t> due_by_name_;
  std::set<std::pair<int64_t, Name>> by_due_;
  bool writing_ = false;
  uint64_t edits_before_ = 0;
  uint64_t removals_before_ = 0;
};

}  // namespace keybell
