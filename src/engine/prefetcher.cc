#include "engine/prefetcher.h"

#include "engine/client.h"
#include "engine/command_table.h"
#include "engine/key_positions.h"

namespace keybell {
namespace {

// Keeps the probes for which `step` returns true.
template <typename Probe, typename Step>
void Advance(std::vector<Probe>& probes, const Step& step) {
  size_t kept = 0;
  for (Probe& probe : probes) {
    if (step(probe)) probes[kept++] = probe;
  }
  probes.resize(kept);
}

}  // namespace

inline void Prefetcher::Gather(const Request& request, const HashTable<Entry>& table) {
  const Command& command = *request.command;
  const Args args = request.args;
  const auto add = [&](std::string_view key) {
    const uint64_t hash = HashBytes(key);
    table.Prefetch(hash, 0);
    keys_.push_back({&table, hash});
  };
  if (command.has_one_key_first) [[likely]] {
    add(args[1]);
    if (command.element != 0 && command.element < args.size()) {
      elements_.push_back({keys_.back(), args[1], args[command.element]});
    }
    return;
  }
  for (const KeySpec& spec : command.keys) {
    if (!spec || (spec.flags & kNotKey) != 0) return;
    const KeyPositions at = LocateKeys(spec, args).value_or(KeyPositions{});
    for (size_t i = at.first; i < at.end && keys_.size() < kMaxKeys; i += at.step) add(args[i]);
  }
}

void Prefetcher::WarmElements() {
  Advance(elements_, [](ElementProbe& probe) {
    const Entry* entry = probe.key_probe.table->Find(probe.key, probe.key_probe.hash);
    if (entry == nullptr) return false;
    const Value value = entry->value();
    if (!value.boxed()) {
      // Finding an element in a packed value reads on from its start.
      const size_t reach = std::min<size_t>(value.packed().size(), 512);
      for (size_t offset = 32; offset < reach + 63; offset += 64) {
        Prefetch(value.packed().data() + std::min(offset, reach));
      }
      return false;
    }
    probe.object = &value.object();
    Prefetch(probe.object);
    return true;
  });
  for (int step = 0; !elements_.empty(); ++step) {
    Advance(elements_, [step](ElementProbe& probe) {
      return probe.object->Prefetch(probe.element, step, probe.memo);
    });
  }
}

void Prefetcher::Warm(std::span<const Request> requests, Keyspace& keyspace) {
  for (const Request& request : requests) {
    if (request.command == nullptr) continue;
    Gather(request, keyspace.db(request.client->db).store().table());
  }
  for (int step = 1; !keys_.empty(); ++step) {
    Advance(keys_,
            [step](const KeyProbe& probe) { return probe.table->Prefetch(probe.hash, step); });
  }
  WarmElements();
}

}  // namespace keybell
