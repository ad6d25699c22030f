#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "resp/input_buffer.h"
#include "resp/output_queue.h"
#include "resp/reply.h"

namespace keybell {

struct Command;
struct Replica;
struct Tracker;
struct Transaction;
struct User;
struct Waiter;

// The far end of a connection.
struct Peer {
  std::string address;
  std::string local_address;
  int fd = -1;
  bool on_this_host = true;
  bool unix_socket = false;
  bool tls = false;
  uint8_t io_thread = 0;  // 0 is the command thread
};

struct Subscriptions {
  bool any() const { return channels + patterns + shard_channels > 0; }

  size_t channels = 0;
  size_t patterns = 0;
  size_t shard_channels = 0;
};

// One connection, as commands see it.
struct Client {
  // A client that leaves this much of its large replies uncollected is paused until it reads.
  static constexpr size_t kMaxUncollected = kMiB;
  // Beside that, of large strings. They take no copy, and are cheaper to send several at a time.
  static constexpr size_t kMaxUncollectedShared = kMiB;
  static constexpr size_t kMaxUncollectedBeforeLogin = 4 * kKiB;

  enum class State : uint8_t {
    kReady,
    kBlocked,
    kDeferred,   // its next request may not start yet
    kFinishing,  // closes once its output is sent
    kDropped,    // closes at once
  };

  enum class Role : uint8_t {
    kOrdinary,
    kReplica,  // is sent the journal
    kPrimary,  // the link to this server's primary
  };

  // As CLIENT REPLY sets it.
  enum class Replies : uint8_t { kOn, kOff, kSkipNext, kSkipThis };

  // Output from `start` on waits for the log to reach `position`. See OutputHolds.
  struct Hold {
    uint64_t start;
    uint64_t position;
  };

  // Counted from the connection's first byte.
  uint64_t output_end() const { return bytes_sent + output.size(); }
  size_t sendable() const {
    return holds.empty() ? output.size()
                         : std::min(output.size(), holds.front().start - bytes_sent);
  }

  // The connection on whose behalf this runs: itself, unless it makes a script's calls.
  Client& principal() { return caller != nullptr ? *caller : *this; }
  const Client& principal() const { return caller != nullptr ? *caller : *this; }

  Reply reply() { return {output, protocol}; }
  bool CanRun() const {
    return state == State::kReady &&
           (uncollected <= kMaxUncollectedBeforeLogin || (authenticated && !HasMuchUncollected()));
  }
  bool HasMuchUncollected() const {
    return uncollected > kMaxUncollected + std::min(output.shared_memory(), kMaxUncollectedShared);
  }
  bool closing() const { return state == State::kFinishing || state == State::kDropped; }

  OutputQueue output;
  State state = State::kReady;
  Protocol protocol = Protocol::kResp2;
  bool authenticated = false;
  bool subscribed = false;
  bool in_transaction = false;  // from MULTI to the end of EXEC
  bool awaits_attention = false;
  Role role = Role::kOrdinary;
  Replies replies = Replies::kOn;
  int db = 0;
  size_t uncollected = 0;
  const Command* last_command = nullptr;
  uint64_t commands = 0;

  InputBuffer input;
  uint64_t bytes_received = 0;
  uint64_t bytes_sent = 0;
  uint64_t earlier_output_end = 0;  // where this turn's output starts
  std::vector<Hold> holds;
  // Steady microseconds.
  int64_t connected_at = 0;
  int64_t active_at = 0;
  int64_t output_moved_at = 0;  // when it last took output, or had none waiting

  uint64_t id = 0;
  Peer peer;
  std::string name;
  std::string library_name;
  std::string library_version;
  Subscriptions subscriptions;
  bool monitors = false;
  bool no_evict = false;
  bool no_touch = false;
  bool reads_replicas = false;  // as READONLY sets it in a cluster

  // Only for the client that makes a script's calls. Once a script has written, it runs to its end.
  Client* caller = nullptr;
  bool script_has_written = false;
  bool script_ignores_oom = false;

  User* user = nullptr;                // null for the server's own clients, which may do anything
  Tracker* tracker = nullptr;          // owned by Tracking
  Replica* replica = nullptr;          // owned by replication
  Transaction* transaction = nullptr;  // owned by Transactions
  Waiter* waiter = nullptr;            // owned by Blocking
  void* connection = nullptr;          // for whoever carries its bytes
};

}  // namespace keybell
