#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/bus/bus_figures.h"
#include "cluster/bus/node_link.h"
#include "events/topics.h"

namespace keybell::cluster {

// A topic that a client of this node subscribes to.
struct Interest {
  TopicKind kind;
  std::string_view name;
};

// By Topic::serial, which rises, so that one number says how many of them a node has been told.
using Interests = std::map<uint64_t, Interest>;

// Keeps one node of another shard told of this node's interests, and delivers the messages that it
// sends for them. It connects again after any failure.
class Mirror {
 public:
  // How long a confirmation waits for a node that says nothing.
  static constexpr int64_t kPatienceMicros = kMicrosPerSecond;

  Mirror(const Commons& commons, Member node, const Interests& interests, BusFigures& figures);

  const Member& node() const { return node_; }
  bool established() const { return established_; }
  // Whether that node is the last that its shard is known to have elected.
  bool is_of_primary() const;

  // Call before an interest is erased.
  void Withdraw(uint64_t serial, const Interest& interest);
  Wake Run(const TimeSlice& slice);
  // A subscription with a later serial should wait for that node. Any may go ahead of a replica,
  // and of a node that does not answer.
  uint64_t Settled(int64_t now) const;

 private:
  Status Advance(const TimeSlice& slice);
  Status TakeInput(const TimeSlice& slice);
  Status Deliver(const NodeReply& push, int64_t oldest_epoch);
  int64_t OldestValidEpoch() const;
  void TellInterests(const TimeSlice& slice);
  void Send(std::string_view action, std::string_view name);
  void Fail(const Status& cause, int64_t now);
  bool HasAfter(uint64_t serial) const {
    return !interests_.empty() && interests_.rbegin()->first > serial;
  }

  const Commons& commons_;
  const Member node_;
  const Interests& interests_;
  BusFigures& figures_;

  std::optional<NodeLink> link_;
  bool established_ = false;  // the node has accepted this link
  uint64_t told_ = 0;
  uint64_t confirmed_ = 0;
  std::deque<uint64_t> confirming_;  // what each awaited reply confirms
  int64_t next_heartbeat_ = 0;
  int64_t patient_until_ = kNever;  // set while it is behind

  int failures_ = 0;  // of attempts to establish it, in a row
  int64_t retry_at_ = 0;
  std::string last_error_;
};

}  // namespace keybell::cluster
