#include "engine/clients.h"

#include <algorithm>
#include <bit>

#include "base/log.h"
#include "base/memory.h"
#include "engine/acl/user.h"

namespace keybell {
namespace {

constexpr int64_t kBuffersKeptMicros = 2 * kMicrosPerSecond;

constexpr std::string_view kProtectedMode =
    "DENIED Keybell is in protected mode: it has no password, so it serves only clients on its own "
    "host. Set a password with 'requirepass' or, on a network that you trust, set "
    "'protected-mode no'.";

void FreeEmptyBuffers(Client& client) {
  if (client.input.empty()) client.input.Clear();
  if (client.output.empty()) client.output.Clear();
}

}  // namespace

Clients::Clients(const Clock& clock, Settings& settings, Info& info) : clock_(clock) {
  AddSettings(settings);
  AddInfo(info);
}

Client& Clients::Add(Peer peer) {
  Client& client = clients_[++last_id_];
  client.id = last_id_;
  client.peer = std::move(peer);
  client.connected_at = client.active_at = client.output_moved_at = clock_.SteadyMicros();
  return client;
}

Result<Client*> Clients::Connect(Peer peer) {
  if (std::ssize(clients_) >= max_clients_) return Refuse();
  if (protected_mode_ && default_user_->needs_no_password && !peer.on_this_host) {
    ++stats_.refused;
    return Error(kProtectedMode);
  }
  ++stats_.accepted;
  Client& client = Add(std::move(peer));
  LogOut(client);
  ApplyLimit(client);
  return &client;
}

Client& Clients::ConnectToPrimary(Peer peer) {
  Client& client = Add(std::move(peer));
  client.authenticated = true;
  SetRole(client, Client::Role::kPrimary);
  return client;
}

Status Clients::Refuse() {
  ++stats_.refused;
  return Error("ERR max number of clients reached");
}

void Clients::Disconnect(Client& client) {
  disconnecting_ = true;
  for (const auto& release : releases_) release(client);
  disconnecting_ = false;
  if (client.awaits_attention) std::erase(awaiting_attention_, &client);
  departures_.Take(clients_.extract(client.id));
}

void Clients::ReleaseInSteps(const Client& client, Departures::Step step) {
  if (disconnecting_) return departures_.Begin(client, std::move(step));
  while (step()) {
  }
}

Client* Clients::Find(uint64_t id) {
  const auto found = clients_.find(id);
  return found == clients_.end() ? nullptr : &found->second;
}

void Clients::Reset(Client& client) {
  for (const auto& release : releases_) release(client);
  client.db = 0;
  client.protocol = Protocol::kResp2;
  LogOut(client);
  client.name.clear();
}

bool Clients::NeedsNoLogin(const Client& client) const {
  return client.user == nullptr || default_user_->is_open();
}

void Clients::LogOut(Client& client) const {
  client.user = default_user_;
  client.authenticated = default_user_->is_open();
}

const OutputLimit& Clients::LimitOf(const Client& client) const {
  static constexpr OutputLimit kNone;
  if (client.role != Client::Role::kOrdinary) return kNone;
  return client.subscribed ? output_limits_.pubsub : output_limits_.normal;
}

void Clients::ApplyLimit(Client& client) const {
  client.output.set_limit(OutputCeiling(LimitOf(client).hard));
}

void Clients::SetRole(Client& client, Client::Role role) {
  client.role = role;
  ApplyLimit(client);
}

void Clients::SetSubscriptions(Client& client, Subscriptions subscriptions) {
  client.subscriptions = subscriptions;
  client.subscribed = subscriptions.any();
  ApplyLimit(client);
}

void Clients::Finish(Client& client) {
  if (client.state != Client::State::kDropped) client.state = Client::State::kFinishing;
  Attend(client);
}

void Clients::Drop(Client& client) {
  client.state = Client::State::kDropped;
  Attend(client);
}

void Clients::DropForInput(Client& client, std::string_view limit) {
  Log(LogLevel::kWarning, "Closing client id={} addr={}: its requests passed {}", client.id,
      client.peer.address, limit);
  ++stats_.dropped_for_input;
  Drop(client);
}

void Clients::DropForOutput(Client& client, std::string_view cause) {
  if (client.state == Client::State::kDropped) return;
  Log(LogLevel::kWarning, "Closing {} id={} addr={} name={}: {} (client-output-buffer-limit)",
      client.subscribed ? "subscriber" : "client", client.id, client.peer.address, client.name,
      cause);
  ++stats_.dropped_for_output;
  Drop(client);
}

void Clients::TakeAwaitingAttention(std::vector<Client*>& clients) {
  clients.clear();
  clients.swap(awaiting_attention_);
  for (Client* client : clients) {
    if (client->output.overflowed()) {
      DropForOutput(*client, "its unread output passed the hard limit, or memory ran short");
    }
    client->awaits_attention = false;
    client->earlier_output_end = client->output_end();
  }
}

std::span<char> Clients::RoomBeforeLogin(Client& client) {
  constexpr size_t kUsual = kKiB;
  constexpr size_t kMost = RequestParser::kMaxUnauthenticatedBulkSize;
  if (NeedsNoLogin(client)) return client.input.Reserve();
  const size_t held = client.input.size();
  if (held >= kMost || client.input.diverting()) {
    DropForInput(client, "the 16 kB that may wait before AUTH");
    return {};
  }
  const size_t room = std::max(kUsual, std::bit_ceil(held + 1)) - held;
  return {client.input.Reserve(room), room};
}

void Clients::Received(Client& client, size_t size) {
  client.input.Commit(size);
  client.bytes_received += size;
  client.active_at = clock_.SteadyMicros();
  input_peak_.Note(client.input.memory(), client.active_at);
  stats_.bytes_received += size;
  ++stats_.reads;
  if (client.role == Client::Role::kPrimary) return;  // it sends what it has accepted
  if (client.input.held() > max_input_size_) DropForInput(client);
}

void Clients::Sent(Client& client, size_t size) {
  client.active_at = client.output_moved_at = clock_.SteadyMicros();
  output_peak_.Note(client.output.memory(), client.active_at);
  client.output.Consume(size);
  if (!MayRunCommands(client)) FreeEmptyBuffers(client);
  client.uncollected -= std::min(client.uncollected, size);
  client.bytes_sent += size;
  stats_.bytes_sent += size;
  ++stats_.writes;
}

void Clients::Inspect(Client& client, int64_t now) {
  if (client.sendable() == 0) client.output_moved_at = std::max(client.output_moved_at, now);
  const OutputLimit& limit = LimitOf(client);
  if (limit.soft > 0 && client.output.size() > limit.soft &&
      now - client.output_moved_at > limit.soft_seconds * kMicrosPerSecond) {
    DropForOutput(client, "it has stopped reading, with output over the soft limit");
  }

  // A large argument is read only in large parts, so a slow sender can be active unheard.
  constexpr int64_t kLongestUnheard = 100 * kMicrosPerMilli;
  if (client.input.diverting() && now - client.active_at > kLongestUnheard &&
      probes_.micros_since_input != nullptr) {
    probes_.signal_input_from(client.peer.fd, 1);
    if (const auto silence = probes_.micros_since_input(client.peer.fd)) {
      client.active_at = std::max(client.active_at, now - *silence);
    }
  }
  const int64_t idle = now - client.active_at;
  // It has probably gone, and those that try again would take all places while the disk is stuck.
  constexpr int64_t kHeldAfterLastRequest = 10 * kMicrosPerSecond;
  if (client.state == Client::State::kFinishing && !client.holds.empty() &&
      idle > kHeldAfterLastRequest) {
    return Drop(client);
  }
  const bool waits = client.subscribed || client.monitors ||
                     client.state == Client::State::kBlocked ||
                     client.state == Client::State::kDeferred || !client.holds.empty() ||
                     client.role != Client::Role::kOrdinary;
  if (idle_seconds_ > 0 && !waits && idle > idle_seconds_ * kMicrosPerSecond) {
    Log(LogLevel::kVerbose, "Closing idle client id={} addr={}", client.id, client.peer.address);
    Drop(client);
  }
  if (idle > kBuffersKeptMicros) FreeEmptyBuffers(client);
}

Wake Clients::Sweep(const TimeSlice& slice) {
  constexpr size_t kClientsPerClockReading = 256;
  if (clients_.empty()) return {};
  if (slice.start() < next_sweep_) return {.steady = next_sweep_};
  // A slow command may have kept clients from being heard or answered, so a turn comes first.
  if (sweeping_as_of_ == kNever) {
    sweeping_as_of_ = slice.start();
    // With I/O threads, a send takes more than one.
    for (Client* client : awaiting_attention_) client->active_at = slice.start();
    return Wake::Now();
  }
  size_t count = 0;
  for (auto next = clients_.upper_bound(last_swept_id_); next != clients_.end(); ++next) {
    Inspect(next->second, sweeping_as_of_);
    last_swept_id_ = next->first;
    if (++count % kClientsPerClockReading == 0 && slice.IsOver()) return Wake::Now();
  }
  last_swept_id_ = 0;
  sweeping_as_of_ = kNever;
  next_sweep_ = slice.start() + kMicrosPerSecond;
  return {.steady = next_sweep_};
}

void Clients::AddSettings(Settings& settings) {
  settings.Add({"protected-mode", YesNoValue(protected_mode_),
                "While the default user has no password, serve only clients on this host."});
  settings.Add(
      {"maxclients", IntegerValue(max_clients_, 1, UINT32_MAX), "The most clients at one time."});
  settings.Add({"timeout", IntegerValue(idle_seconds_, 0, INT32_MAX),
                "Seconds after which an idle client is closed; 0 is never."});
  settings.Add({"proto-max-bulk-len", BytesValue(max_bulk_size_, kMiB, UINT32_MAX),
                "The longest argument or string."});
  settings.Add({"client-query-buffer-limit", BytesValue(max_input_size_, kMiB, INT64_MAX),
                "The most bytes of one client's requests that may wait to run."});
  settings.Add({"client-output-buffer-limit", OutputLimitsValue(output_limits_),
                "For each class of client: the most output that may wait, and the most that may "
                "wait while it reads nothing for so many seconds.",
                kManyWords, [this] {
                  for (auto& [id, client] : clients_) ApplyLimit(client);
                  return Ok();
                }});
}

void Clients::AddInfo(Info& info) {
  info.Add("Clients", [this](InfoWriter& out) {
    const int64_t now = clock_.SteadyMicros();
    size_t connected = 0;
    size_t subscribers = 0;
    size_t paused = 0;
    for (const auto& [id, client] : clients_) {
      input_peak_.Note(client.input.memory(), now);
      output_peak_.Note(client.output.memory(), now);
      if (client.state == Client::State::kDropped) continue;
      connected += client.role != Client::Role::kReplica ? 1 : 0;
      subscribers += client.subscriptions.any() ? 1 : 0;
      paused += client.HasMuchUncollected() ? 1 : 0;
    }
    out.Field("connected_clients", connected);
    out.Field("maxclients", max_clients_);
    out.Field("client_recent_max_input_buffer", input_peak_.get());
    out.Field("client_recent_max_output_buffer", output_peak_.get());
    out.Field("pubsub_clients", subscribers);
    out.Field("clients_paused_for_output", paused);
  });
  info.Add("Stats", [this](InfoWriter& out) {
    out.Field("total_connections_received", stats_.accepted);
    out.Field("rejected_connections", stats_.refused);
    out.Field("total_net_input_bytes", stats_.bytes_received);
    out.Field("total_net_output_bytes", stats_.bytes_sent);
    out.Field("total_reads_processed", stats_.reads);
    out.Field("total_writes_processed", stats_.writes);
    out.Field("client_query_buffer_limit_disconnections", stats_.dropped_for_input);
    out.Field("client_output_buffer_limit_disconnections", stats_.dropped_for_output);
  });
  info.OnReset([this] { stats_ = {}; });
}

}  // namespace keybell
