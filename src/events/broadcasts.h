#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "engine/key_queues.h"

namespace keybell {

struct Tracker;

// The prefixes of BCAST, and the keys under each that have changed since their trackers were told.
class Broadcasts {
 public:
  using Send = FunctionRef<void(Tracker&, std::span<const std::string_view> keys)>;

  // A tracker joins a prefix at most once, and leaves only one that it has joined.
  void Join(std::string_view prefix, Tracker& tracker);
  void Leave(std::string_view prefix, const Tracker& tracker);
  size_t prefix_count() const { return prefixes_.size(); }

  // `writer`, if there is one, need not hear of this change.
  void Note(std::string_view key, const Tracker* writer);
  // Calls `send` for each tracker of each prefix that has news for it, and forgets the changes.
  void Drain(Send send);

 private:
  // For each key, the ID of the only client that need not hear of it, or 0.
  using Changes = std::map<BufferString, uint64_t, std::less<>,
                           BufferAllocator<std::pair<const BufferString, uint64_t>>>;
  struct Prefix {
    std::vector<Tracker*> trackers;
    Changes changes;
  };

  void NoteUnder(Prefix& prefix, std::string_view key, uint64_t spared);

  std::map<std::string, Prefix, std::less<>> prefixes_;
  std::vector<Prefix*> changed_;
};

}  // namespace keybell
