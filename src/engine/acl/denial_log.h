#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>

#include "engine/acl/selector.h"
#include "resp/reply.h"

namespace keybell {

class Clock;
class Engine;

// The latest refusals, for ACL LOG, and the counts of all of them, for INFO.
class DenialLog {
 public:
  explicit DenialLog(Engine& engine);

  // One that repeats a recent entry is counted in that. `context` must be a literal.
  void Add(const Denial& denial, std::string_view context, std::string_view user,
           std::string_view client);
  // From the latest.
  void Write(Reply reply, size_t count) const;
  void Clear() { entries_.clear(); }

 private:
  struct Entry {
    Denial::Reason reason;
    std::string_view context;
    std::string object;
    std::string user;
    int64_t id;
    int64_t created_at;  // Unix milliseconds
    int64_t updated_at = 0;
    int64_t count = 0;
    std::string client = {};
  };

  int64_t Now() const;

  const Clock& clock_;
  std::list<Entry> entries_;  // the latest first
  int64_t max_size_ = 128;
  int64_t next_id_ = 0;
  std::array<uint64_t, 6> counts_{};  // by reason
};

}  // namespace keybell
