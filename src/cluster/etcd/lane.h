#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cluster/etcd/access.h"
#include "cluster/etcd/channel.h"
#include "cluster/etcd/messages.h"
#include "engine/job.h"

namespace keybell::cluster::etcd {

// Gets the answer to one request at a time. It logs in where that is needed, tries each member
// once where that is safe, and rests after a failure.
class Lane {
 public:
  Lane(Server& server, Access& access, Purpose purpose)
      : access_(access), channel_(server, access), purpose_(purpose) {}

  // When it can next be given a request, which is never while it has one.
  int64_t free_at() const { return request_ ? kNever : rests_until_; }
  void Send(Request request, int64_t patience);
  // Call it on every turn. It gives each request's answer once: done, refused or without a lease.
  std::optional<Result<Answer>> Advance();
  Wake wake() const { return channel_.wake(); }

  // The caller says what it makes of each answer. After an error the lane has done so itself.
  void Accept();
  void Reject(std::string_view cause);
  // For an answer that is no sign of an outage, but that asking again at once would only repeat.
  void Rest();

 private:
  bool may_try_another() const;
  void Transmit();
  // These give nothing if the request goes on.
  std::optional<Result<Answer>> Interpret(Answer answer);
  std::optional<Result<Answer>> FailOver(std::string_view cause);
  Status GiveUp(std::string_view cause);

  Access& access_;
  Channel channel_;
  Purpose purpose_;

  std::optional<Request> request_;
  int64_t patience_ = 0;
  size_t members_tried_ = 0;
  std::string token_;  // that it was sent with
  bool logging_in_ = false;
  bool logged_in_again_ = false;

  int64_t rest_ = 0;
  int64_t rests_until_ = 0;
};

}  // namespace keybell::cluster::etcd
