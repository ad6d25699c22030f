#include "events/broadcasts.h"

#include <algorithm>

#include "engine/tracker.h"

namespace keybell {

void Broadcasts::Join(std::string_view prefix, Tracker& tracker) {
  prefixes_[std::string(prefix)].trackers.push_back(&tracker);
}

void Broadcasts::Leave(std::string_view prefix, const Tracker& tracker) {
  const auto found = prefixes_.find(prefix);
  Prefix& left = found->second;
  std::erase(left.trackers, &tracker);
  if (!left.trackers.empty()) return;
  if (!left.changes.empty()) std::erase(changed_, &left);
  prefixes_.erase(found);
}

void Broadcasts::Note(std::string_view key, const Tracker* writer) {
  // The last prefix that sorts no later than `rest` either starts it, or shows how much of it any
  // other could share.
  for (std::string_view rest = key;;) {
    auto last = prefixes_.upper_bound(rest);
    if (last == prefixes_.begin()) return;
    auto& [name, prefix] = *--last;
    const size_t shared = std::ranges::mismatch(name, rest).in1 - name.begin();
    const bool matches = shared == name.size();
    if (matches) NoteUnder(prefix, key, writer != nullptr ? writer->client.id : 0);
    if (name.empty()) return;
    rest = rest.substr(0, matches ? shared - 1 : shared);
  }
}

void Broadcasts::NoteUnder(Prefix& prefix, std::string_view key, uint64_t spared) {
  if (prefix.changes.empty()) changed_.push_back(&prefix);
  const auto place = prefix.changes.lower_bound(key);
  if (place == prefix.changes.end() || place->first != key) {
    prefix.changes.emplace_hint(place, key, spared);
  } else if (place->second != spared) {
    place->second = 0;
  }
}

void Broadcasts::Drain(Send send) {
  std::vector<std::string_view> keys;
  for (Prefix* prefix : changed_) {
    for (Tracker* tracker : prefix->trackers) {
      keys.clear();
      for (const auto& [key, spared] : prefix->changes) {
        if (spared != tracker->client.id) keys.emplace_back(key);
      }
      if (!keys.empty()) send(*tracker, keys);
    }
    prefix->changes.clear();
  }
  changed_.clear();
}

}  // namespace keybell
