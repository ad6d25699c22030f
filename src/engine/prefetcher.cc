#include "engine/prefetcher.h"

#include <algorithm>
#include <array>

#include "engine/client.h"
#include "engine/command_table.h"
#include "engine/key_positions.h"
#include "types/string.h"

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

const LongString* FindLongString(const Request& request, Keyspace& keyspace) {
  if (request.command == nullptr || !request.command->has_one_key_first) return nullptr;
  const std::string_view key = request.args[1];
  const Entry* entry = keyspace.db(request.client->db).store().table().Find(key, HashBytes(key));
  if (entry == nullptr || entry->type() != Type::kString) return nullptr;
  const Value value = entry->value();
  return value.boxed() ? &value.object<LongString>() : nullptr;
}

// A long string lies two more misses away. The first request speaks for the batch, so that short
// strings do not pay for a second look-up.
void WarmLongStrings(std::span<const Request> requests, Keyspace& keyspace) {
  constexpr size_t kReach = 256;  // from there on, the processor reads ahead by itself
  if (requests.size() < 2 || FindLongString(requests.front(), keyspace) == nullptr) return;
  std::array<const LongString*, 64> strings;
  size_t count = 0;
  for (const Request& request : requests.first(std::min(requests.size(), strings.size()))) {
    if (const LongString* string = FindLongString(request, keyspace)) {
      Prefetch(string);
      strings[count++] = string;
    }
  }
  for (const LongString* string : std::span(strings).first(count)) {
    const std::string_view bytes = string->view().substr(0, kReach);
    for (size_t offset = 0; offset < bytes.size(); offset += 64) Prefetch(bytes.data() + offset);
  }
}

}  // namespace

inline void Prefetcher::Gather(const Request& request, EntryStore& store) {
  const Command& command = *request.command;
  const Args args = request.args;
  const auto add = [&](std::string_view key) {
    const uint64_t hash = HashBytes(key);
    const HashTable<Entry>& table = store.table().For(key);
    table.Prefetch(hash, 0);
    keys_.push_back({&table, hash});
  };
  if (command.has_one_key_first) [[likely]] {
    add(args[1]);
    if (command.element != 0 && command.element < args.size()) {
      elements_.push_back({keys_.back(), &store.deadlines(), args[1], args[command.element]});
    }
    return;
  }
  for (const KeySpec& spec : command.keys) {
    if (!spec || (spec.flags & kNotKey) != 0) return;
    const KeyPositions at = LocateKeys(spec, args).value_or(KeyPositions{});
    for (size_t i = at.first; i < at.end && keys_.size() < kMaxKeys; i += at.step) {
      add(args[i]);
      if (command.group == Group::kScripting)
        elements_.push_back({keys_.back(), &store.deadlines(), args[i]});
    }
  }
}

void Prefetcher::WarmElements() {
  Advance(elements_, [](ElementProbe& probe) {
    const Entry* entry = probe.key_probe.table->Find(probe.key, probe.key_probe.hash);
    if (entry == nullptr) return false;
    const Value value = entry->value();
    if (!value.boxed()) {
      // An entry that outgrows its block is relinked.
      if (entry->has_timer()) probe.deadlines->Prefetch(*entry);
      // Finding an element in a packed value reads on from its start.
      const size_t reach = std::min<size_t>(value.packed().size(), 512);
      for (size_t offset = 32; offset < reach + 63; offset += 64) {
        Prefetch(value.packed().data() + std::min(offset, reach));
      }
      return false;
    }
    probe.object = &value.object();
    Prefetch(probe.object);
    return probe.element.data() != nullptr;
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
    Gather(request, keyspace.db(request.client->db).store());
  }
  for (int step = 1; !keys_.empty(); ++step) {
    Advance(keys_,
            [step](const KeyProbe& probe) { return probe.table->Prefetch(probe.hash, step); });
  }
  WarmElements();
  WarmLongStrings(requests, keyspace);
}

}  // namespace keybell
