#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "cluster/etcd/access.h"
#include "cluster/etcd/channel.h"
#include "cluster/etcd/mirror.h"
#include "engine/job.h"

namespace keybell::cluster::etcd {

// Applies changes to a mirror as they happen, until anything goes wrong. It never resumes: etcd may
// have been restored meanwhile, so the next one starts from a read of all records.
class Watch {
 public:
  Watch(Server& server, Access& access, Mirror& mirror)
      : access_(access), mirror_(mirror), channel_(server, access) {}

  bool running() const { return running_; }
  void Start();
  void Stop();
  // Says that a record has changed at this revision or later. The watch ends unless it soon tells.
  void Expect(int64_t revision);

  void Advance();
  Wake wake() const { return Earlier(channel_.wake(), {.steady = expected_by_}); }

 private:
  Status Receive();
  Status Take(Answer answer);
  void Fail(std::string_view cause);

  Access& access_;
  Mirror& mirror_;
  Channel channel_;
  bool running_ = false;
  bool confirmed_ = false;
  int64_t delivered_ = 0;
  int64_t expected_ = 0;
  int64_t expected_by_ = kNever;
};

}  // namespace keybell::cluster::etcd
