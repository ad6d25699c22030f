#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cluster/etcd/etcd.h"

// The requests and answers of etcd's JSON gateway. Keys are relative to `prefix`, which is not
// empty and whose last byte is ASCII.
namespace keybell::cluster::etcd {

struct Request {
  std::string_view path;
  std::string body;
  // Whether it may be sent again although it may have taken effect.
  bool repeatable = true;
};

Request LoginRequest(std::string_view user, std::string_view password);
// Asks for the records that have changed after a revision, and for the count of all.
Request ReadRequest(std::string_view prefix, int64_t after);
Request WatchRequest(std::string_view prefix, int64_t after);
Request CommitRequest(std::string_view prefix, const Etcd::Transaction& transaction);
Request GrantRequest(int64_t seconds);
Request RenewRequest(int64_t lease);
Request RevokeRequest(int64_t lease);

struct Change {
  std::string key;
  Etcd::Record record;
  bool deleted = false;
};

// The answer to any request, or one line of a watch. What it does not mention is empty or 0.
struct Answer {
  enum class Outcome : uint8_t {
    kDone,
    kMemberFailed,  // it may still take effect, and another member may do better
    kNeedsLogin,
    kNeedsNoLogin,
    kNoSuchLease,
    kRefused,
  };

  Outcome outcome = Outcome::kDone;
  std::string cause;  // of any other outcome, or of a watch's end

  std::string cluster_id;
  int64_t revision = 0;
  std::vector<Change> changes;
  int64_t count = 0;
  bool succeeded = false;
  Etcd::Lease lease;
  std::string token;
  bool cancelled = false;
  bool compacted = false;
};

// Fails for anything that etcd would not say.
Result<Answer> ParseAnswer(std::string_view prefix, std::string_view text);

}  // namespace keybell::cluster::etcd
