#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/result.h"
#include "cluster/bus/node_reply.h"
#include "cluster/commons.h"
#include "engine/job.h"
#include "net/byte_stream.h"
#include "net/dialer.h"
#include "resp/input_buffer.h"
#include "resp/output_queue.h"
#include "resp/reply.h"

namespace keybell::cluster {

// One pipelined connection to another node's ordinary port, with `masteruser`, `masterauth` and
// `tls-cluster`. Requests may be queued at once, but none leaves until the far end has shown that
// it is that node. A job drives it, on every turn:
//
//   KB_TRY(link.Advance());
//   for (;;) {
//     KB_TRY(const auto reply, link.Receive());
//     if (!reply) break;
//     ...
//   }
//   while (link.has_room() && ...) link.Send({"CLUSTER", ...});
//   return link.wake();
//
// After an error it is only good to destroy, and an unanswered request may have run, or may yet.
// Requests do not wait for this node's log.
class NodeLink {
 public:
  struct Limits {
    // For connecting, and then for a silence while a reply is awaited.
    int64_t timeout_micros = 10 * kMicrosPerSecond;
    // What may be queued before has_room() is false.
    size_t window = kMiB;
    // Of one reply.
    size_t largest_reply = 64 * kMiB;
  };

  NodeLink(const Commons& commons, Member node, const Limits& limits);
  NodeLink(const Commons& commons, const Member& node) : NodeLink(commons, node, Limits()) {}
  NodeLink(const NodeLink&) = delete;
  NodeLink& operator=(const NodeLink&) = delete;

  const Member& node() const { return node_; }
  // Whether it has connected and logged in, and the far end is that node.
  bool up() const { return stream_ && greetings_awaited_ == 0; }

  // Queues a request, however full the window is.
  void Send(std::initializer_list<std::string_view> words);
  // The caller writes exactly that many words, with Bulk(), before the next Advance().
  Reply StartRequest(size_t words);

  bool has_room() const { return requests_.size() < limits_.window; }
  size_t unsent() const { return requests_.size(); }
  // Requests whose replies Receive() has yet to give.
  size_t awaited() const { return awaited_; }

  // Connects, sends and reads, without waiting. An error names the node and the cause. Replies that
  // came before the connection ended are given first.
  Status Advance();
  // The next reply, in the order of the requests, or a push, which answers none. It lasts until the
  // next call of this or of Advance(). While replies are left here, little more is read.
  Result<std::optional<NodeReply>> Receive();
  // Ask last, after any Send() or Receive(). It is now while replies are left.
  Wake wake() const;

 private:
  Status Step();
  Status CheckSilence();
  Status Connect();
  Result<Dial::Target> Target() const;
  void Greet();
  Status TakeGreetings();
  Status Read();
  Status Write();
  Result<std::optional<NodeReply>> Parse();
  Status Named(const Status& cause) const;
  bool expects_reply() const { return greetings_awaited_ + awaited_ > 0; }
  bool has_to_send() const { return !(up() ? requests_ : greetings_).empty(); }

  const Commons commons_;
  const Member node_;
  const Limits limits_;
  std::optional<Dial> dial_;
  std::optional<ByteStream> stream_;
  Readiness ready_;
  bool congested_ = false;  // the last write left bytes behind
  Status ended_;

  OutputQueue greetings_;
  OutputQueue requests_;
  size_t greetings_awaited_ = 0;
  size_t awaited_ = 0;
  int64_t silent_since_ = 0;

  InputBuffer input_;
  std::vector<std::string_view> items_;
  size_t given_ = 0;     // bytes at the start of the input, of the last reply
  bool starved_ = true;  // the input holds no whole reply
};

}  // namespace keybell::cluster
