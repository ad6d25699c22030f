#include "cluster/feeds/publishers.h"

#include <algorithm>

#include "base/text.h"
#include "cluster/routing/router.h"
#include "engine/engine.h"
#include "feeds/admission.h"

namespace keybell::cluster {

PublisherGate::PublisherGate(Commons& commons, Router& router, const FeedDirectory& directory,
                             const Partitions& partitions)
    : Gate(Stage::kRouting),
      commons_(commons),
      router_(router),
      directory_(directory),
      partitions_(partitions) {}

void PublisherGate::Update() {
  if (revision_ != directory_.revision()) {
    revision_ = directory_.revision();
    listeners_.clear();
    for (const auto& [name, stored] : directory_.feeds()) {
      if (!stored.value) continue;
      for (const std::string& text : stored.value->definition.channels) {
        listeners_.push_back({name, *Glob::Compile(text)});
      }
    }
  }
  commons_.engine.SwitchGate(*this, !listeners_.empty() || !directory_.known());
}

Status PublisherGate::Admit(const Client& client, const Command& command, Args args) {
  if (!IsPublication(command) || partitions_.CanRecord()) return Ok();
  KB_TRY(directory_.CheckKnown());
  const std::string_view channel = args[1];
  const auto listener = std::ranges::find_if(listeners_, [&](const Listener& each) {
    // Feeds have their own rule for the empty name.
    return (channel.empty() || each.channels.Matches(channel)) && !partitions_.CanRecord(each.feed);
  });
  if (listener == listeners_.end()) return Ok();
  KB_TRY(router_.Admit(client, *commons_.engine.commands().Find("spublish"), args));
  return Error("TRYAGAIN feed {} records this channel, and this shard cannot record just now",
               Quote(listener->feed));
}

}  // namespace keybell::cluster
