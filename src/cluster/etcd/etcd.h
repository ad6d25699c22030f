#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace keybell::cluster {

// What a cluster needs of etcd: a copy of its records that follows changes, transactions and
// leases. Keys are relative to the cluster's own prefix. Nothing here waits: each callback is
// called once, later, from a job. After an error a request may still take effect, at any time.
class Etcd {
 public:
  struct Record {
    std::string value;
    int64_t revision = 0;  // of its last change
    int64_t lease = 0;     // that it goes with, if any
  };
  using Records = std::map<std::string, Record, std::less<>>;

  // All its writes happen, if all its conditions hold. One without writes tells whether they held
  // at some instant after it was sent.
  struct Transaction {
    struct Write {
      std::string key;
      std::optional<std::string> value;
      int64_t lease = 0;
    };

    // Revision 0 means that the key must be absent.
    void Require(std::string key, int64_t revision) { conditions[std::move(key)] = revision; }
    void Put(std::string key, std::string value, int64_t lease = 0) {
      writes.push_back({std::move(key), std::move(value), lease});
    }
    void Delete(std::string key) { writes.push_back({std::move(key)}); }

    std::map<std::string, int64_t> conditions;
    std::vector<Write> writes;
  };

  struct Lease {
    int64_t id = 0;
    int64_t seconds = 0;  // 0 if it has ended
  };

  template <typename T>
  using Done = std::function<void(Result<T>)>;

  // As they all were at one instant. Null until they have first been read.
  virtual const Records* records() const = 0;
  // `changed` is called from a job, after each change of those.
  virtual void OnChange(std::function<void()> changed) = 0;

  // `done` learns whether the conditions held. If they did not, or if there were writes, records()
  // is by then at least as new as the transaction.
  virtual void Commit(Transaction transaction, Done<bool> done) = 0;

  // These never wait behind transactions. etcd may grant more seconds than were asked for.
  virtual void Grant(int64_t seconds, Done<Lease> done) = 0;
  virtual void Renew(int64_t lease, Done<Lease> done) = 0;
  virtual void Revoke(int64_t lease, Done<Lease> done) = 0;

  // This host's address on the latest connection to etcd.
  virtual std::string local_address() const = 0;

 protected:
  ~Etcd() = default;
};

// 0 if the key is absent.
inline int64_t RevisionOf(const Etcd::Records& records, std::string_view key) {
  const auto found = records.find(key);
  return found == records.end() ? 0 : found->second.revision;
}

}  // namespace keybell::cluster
