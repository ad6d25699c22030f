#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "cluster/bus/bus_figures.h"
#include "cluster/commons.h"
#include "engine/job.h"
#include "events/pattern_index.h"
#include "events/topics.h"

namespace keybell {
struct Call;
}  // namespace keybell

namespace keybell::cluster {

// The nodes of other shards that listen here, and the topics that their clients subscribe to. Each
// is a client of this server, so it waits for the log, and is limited, as a subscriber is. A
// replica keeps them too, and sends them nothing, so that they miss nothing when it is promoted.
class Audience {
 public:
  Audience(const Commons& commons, BusFigures& figures);

  // Pushes [epoch, channel, payload], once, to each node that has a matching topic.
  void Send(std::string_view channel, std::string_view payload);
  void Release(Client& client);
  // Drops the nodes that have fallen silent.
  Wake Run(int64_t now);

  size_t size() const { return heard_at_.size(); }

 private:
  Status Listen(Call& call);
  void Join(Client& node, TopicKind kind, std::string_view name);
  void Leave(Client& node, TopicKind kind, std::string_view name);
  Topics& topics(TopicKind kind) { return topics_[kind == TopicKind::kPattern ? 1 : 0]; }

  const Commons commons_;
  BusFigures& figures_;
  std::unordered_map<Client*, int64_t> heard_at_;
  int64_t next_sweep_ = 0;
  std::array<Topics, 2> topics_;
  PatternIndex<Topic> patterns_;
  std::vector<Client*> addressees_;
};

}  // namespace keybell::cluster
