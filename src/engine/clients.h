#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/memory.h"
#include "base/result.h"
#include "engine/client.h"
#include "engine/departures.h"
#include "engine/info.h"
#include "engine/job.h"
#include "engine/output_limits.h"
#include "engine/recent_peak.h"
#include "engine/settings.h"

namespace keybell {

// Who is connected, and the limits that they are held to.
class Clients {
 public:
  Clients(const Clock& clock, Settings& settings, Info& info);

  // The error is for the peer.
  Result<Client*> Connect(Peer peer);
  // For a connection that this server has made to its primary. No limit refuses it.
  Client& ConnectToPrimary(Peer peer);
  // Counts a peer that could not be taken, and gives the error for it.
  Status Refuse();
  void Disconnect(Client& client);

  Client* Find(uint64_t id);
  std::map<uint64_t, Client>& all() { return clients_; }

  // `release` gives up what a feature holds for a client, at RESET and before it disconnects.
  void OnRelease(std::function<void(Client&)> release) { releases_.push_back(std::move(release)); }
  // For a `release` that may have much to give up. At RESET all steps are taken at once.
  void ReleaseInSteps(const Client& client, Departures::Step step);
  Departures& departures() { return departures_; }
  // Makes the client as it was when it connected.
  void Reset(Client& client);

  // Whom clients are until they log in.
  void SetDefaultUser(User& user) { default_user_ = &user; }
  bool MayRunCommands(const Client& client) const {
    return client.authenticated || NeedsNoLogin(client);
  }

  // Where to write a message that the client did not ask for. It never lands inside a reply.
  Reply PushTo(Client& client) {
    Attend(client);
    if (&client != running_) return client.reply();
    deferred_pushes_.set_limit(client.output.limit());
    return {deferred_pushes_, client.protocol};
  }
  // Whether the running client has pushes that wait for the end of its reply.
  bool has_deferred_pushes() const { return !deferred_pushes_.empty(); }
  // These bracket each command.
  void BeginReply(Client& client) { running_ = &client; }
  void EndReply(Client& client) {
    running_ = nullptr;
    Attend(client);
    if (deferred_pushes_.in_use()) [[unlikely]] {
      client.output.TakeFrom(deferred_pushes_);
    }
  }

  // Replication holds its connections to limits of its own.
  void SetRole(Client& client, Client::Role role);
  const OutputLimits& output_limits() const { return output_limits_; }
  // The most output that may wait for a client with this hard limit, of which 0 is none.
  size_t OutputCeiling(size_t hard_limit) const {
    return hard_limit == 0 ? most_output_ : hard_limit;
  }
  void DropForOutput(Client& client, std::string_view cause);

  void SetSubscriptions(Client& client, Subscriptions subscriptions);
  // Closes the connection once its output is sent, or at once. The Client outlives the command.
  void Finish(Client& client);
  void Drop(Client& client);
  // At once, unless it is the one whose command runs: that still gets its reply.
  void Expel(Client& client) { &client == running_ ? Finish(client) : Drop(client); }

  // Whether the peer has hung up, even if that has not been read yet. It costs a system call.
  bool HasLeft(const Client& client) const {
    return probes_.has_left != nullptr && probes_.has_left(client.peer.fd);
  }

  // The rest is for whoever carries the bytes.

  // What only the kernel knows of a socket, or can do to it.
  struct Probes {
    bool (*has_left)(int fd) = nullptr;
    void (*signal_input_from)(int fd, int bytes) = nullptr;
    std::optional<int64_t> (*micros_since_input)(int fd) = nullptr;
  };
  void SetProbes(Probes probes) { probes_ = probes; }
  // Asks for a look at the client: it has output, can run again, or is to be closed.
  void Attend(Client& client) {
    if (client.awaits_attention) return;
    client.awaits_attention = true;
    awaiting_attention_.push_back(&client);
  }
  const std::vector<Client*>& awaiting_attention() const { return awaiting_attention_; }
  // Replaces `clients` with those that await it, having dropped any whose output is over its limit.
  void TakeAwaitingAttention(std::vector<Client*>& clients);
  // Where to read to. Empty if the client may send no more, and has been dropped for that.
  std::span<char> RoomForInput(Client& client) {
    return client.authenticated ? client.input.Reserve() : RoomBeforeLogin(client);
  }
  // These also commit the input and consume the output.
  void Received(Client& client, size_t size);
  void Sent(Client& client, size_t size);

  size_t max_bulk_size() const { return max_bulk_size_; }
  size_t max_input_size() const { return max_input_size_; }
  // Drops a client that has made the server hold more requests than max_input_size().
  void DropForInput(Client& client, std::string_view limit = "client-query-buffer-limit");

  uint64_t bytes_received() const { return stats_.bytes_received; }
  uint64_t bytes_sent() const { return stats_.bytes_sent; }

  // A job: drops idle and stalled clients, and frees the buffers of quiet ones.
  Wake Sweep(const TimeSlice& slice);

 private:
  struct Stats {
    uint64_t accepted = 0;
    uint64_t refused = 0;
    uint64_t dropped_for_input = 0;
    uint64_t dropped_for_output = 0;
    uint64_t bytes_received = 0;
    uint64_t bytes_sent = 0;
    uint64_t reads = 0;
    uint64_t writes = 0;
  };

  Client& Add(Peer peer);
  bool NeedsNoLogin(const Client& client) const;
  std::span<char> RoomBeforeLogin(Client& client);
  void LogOut(Client& client) const;
  void AddSettings(Settings& settings);
  void AddInfo(Info& info);
  const OutputLimit& LimitOf(const Client& client) const;
  void ApplyLimit(Client& client) const;
  void Inspect(Client& client, int64_t now);

  const Clock& clock_;
  Client* running_ = nullptr;
  OutputQueue deferred_pushes_;
  std::vector<Client*> awaiting_attention_;
  std::map<uint64_t, Client> clients_;
  std::vector<std::function<void(Client&)>> releases_;
  Departures departures_;
  bool disconnecting_ = false;
  Probes probes_;
  uint64_t last_id_ = 0;
  uint64_t last_swept_id_ = 0;
  int64_t next_sweep_ = 0;
  int64_t sweeping_as_of_ = kNever;
  Stats stats_;
  RecentPeak input_peak_;
  RecentPeak output_peak_;

  User* default_user_ = nullptr;
  bool protected_mode_ = true;
  int64_t max_clients_ = 10000;
  int64_t idle_seconds_ = 0;
  size_t max_bulk_size_ = 512 * kMiB;
  size_t max_input_size_ = kGiB;
  OutputLimits output_limits_;
  const size_t most_output_ = std::min(OutputQueue::kDefaultLimit, AvailableMemory() / 2);
};

}  // namespace keybell
