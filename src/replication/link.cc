#include "replication/link.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace keybell {

Link::Link(Engine& engine, Storage& storage, FeedCatalog& feeds, Network& network,
           const ReplicationOptions& options, History& history, Replicas& replicas)
    : engine_(engine),
      storage_(storage),
      feeds_(feeds),
      network_(network),
      options_(options),
      history_(history),
      replicas_(replicas),
      applier_(engine, history.backlog()),
      reporter_(engine, storage.log(), history) {
  engine.info().Add("Stats", [this](InfoWriter& out) {
    out.Field("total_net_repl_input_bytes", bytes_received_);
  });
  engine.info().OnReset([this] { bytes_received_ = 0; });
}

void Link::Release(const Client& client) {
  if (&client != client_) return;
  client_ = nullptr;
  network_.WakeJobs();
}

void Link::Start(std::function<void(const Status&)> handed_over) {
  // Sentinel judges by this how stale the data is, which naming another primary does not change.
  if (state_ == State::kOff) down_since_ = kNever;
  Stop();
  state_ = State::kWaiting;
  handed_over_ = std::move(handed_over);
}

void Link::Stop() {
  Close();
  state_ = State::kOff;
  handed_over_ = nullptr;
  last_error_.clear();
  failed_syncs_ = 0;
  retry_at_ = 0;
}

void Link::Close() {
  if (up()) down_since_ = engine_.clock().SteadyMicros();
  network_.CancelDial();
  download_.reset();
  if (client_ != nullptr) engine_.clients().Drop(*std::exchange(client_, nullptr));
}

void Link::Fail(const Status& cause) {
  constexpr int kMostDoublings = 6;
  constexpr int64_t kShortestMicros = 100 * kMicrosPerMilli;
  // Each full sync costs the primary a snapshot.
  const bool was_syncing = syncing();
  // A supervisor's new primary may learn of its role a moment later than its replicas do.
  const bool soon = up() || (options_.supervisor != nullptr && !was_syncing);
  const int64_t pause =
      soon ? kShortestMicros : kMicrosPerSecond << (was_syncing ? failed_syncs_ : 0);
  if (was_syncing) failed_syncs_ = std::min(failed_syncs_ + 1, kMostDoublings);
  retry_at_ = engine_.clock().SteadyMicros() + pause;
  Close();
  state_ = State::kWaiting;
  if (std::exchange(last_error_, cause.message()) != cause.message() || was_syncing) {
    Log(LogLevel::kWarning, "No link to the primary {}:{}: {}", options_.primary->host,
        options_.primary->port, cause.message());
  }
  if (handed_over_) std::exchange(handed_over_, nullptr)(cause);
}

void Link::Halt(const Status& cause) {
  Close();
  state_ = State::kHalted;
  must_sync_in_full_ = true;
  last_error_ = cause.message();
  Log(LogLevel::kWarning,
      "Replication has STOPPED at offset {} of the primary {}:{}: {}. This server's data now grows "
      "stale. {}, which syncs in full",
      history_.offset(), options_.primary->host, options_.primary->port, cause.message(),
      options_.supervisor != nullptr ? "It will soon connect again"
                                     : "Remove the cause, then send REPLICAOF again");
  if (!applier_.torn()) return;
  storage_.MarkTorn();
  replicas_.DropAll("a transaction from the primary could not be applied");
  history_.Forget();
  if (!storage_.log().complete()) {
    Log(LogLevel::kWarning,
        "Without a log, a part of that transaction stays in memory. Nothing is saved until a full "
        "sync or a promotion");
    return;
  }
  Log(LogLevel::kWarning, "Loading the log again, to undo the rest of that transaction");
  storage_.Reload([this] { ServeClients(); });
}

Wake Link::Run(int64_t now) {
  if (running_ || state_ == State::kOff || halted()) return {};
  running_ = true;
  Result<Wake> wake = Advance(now);
  running_ = false;
  if (wake.ok()) return *wake;
  Fail(std::move(wake).status());
  return Wake::Now();
}

Result<Wake> Link::Advance(int64_t now) {
  if (state_ == State::kWaiting) {
    if (now < retry_at_) return Wake{.steady = retry_at_};
    // Torn data starts no log; the full sync will.
    if (storage_.CheckIsWhole().ok()) KB_TRY(CheckLogHasRoom(0));
    network_.StartDial(*options_.primary, options_.timeout_micros());
    state_ = State::kDialling;
  }
  if (state_ == State::kDialling) {
    Wake wake;
    KB_TRY(client_, network_.ContinueDial(wake));
    if (client_ == nullptr) return wake;
    bytes_heard_ = 0;
    heard_at_ = now;
    Introduce();
  }
  if (client_ == nullptr || client_->state == Client::State::kDropped) {
    return Error("the connection was closed");
  }
  const uint64_t news =
      client_->bytes_received - std::exchange(bytes_heard_, client_->bytes_received);
  bytes_received_ += news;
  if (news > 0 || client_->state == Client::State::kDeferred) heard_at_ = now;
  if (now - heard_at_ > options_.timeout_micros()) {
    return Error("it has been silent for longer than repl-timeout");
  }

  const State before = state_;
  KB_TRY(TakeInput());
  if (state_ != before) return Wake::Now();
  return Wake{.steady = heard_at_ + options_.timeout_micros() + 1};
}

Status Link::TakeInput() {
  constexpr size_t kLongestLine = 4 * kKiB;
  while (state_ < State::kDownloading) {
    const std::string_view input = client_->input.view().substr(0, kLongestLine);
    const size_t end = input.find('\n');
    if (end == std::string_view::npos) {
      return input.size() < kLongestLine ? Ok() : Error("it does not speak the protocol");
    }
    std::string line(input.substr(0, end));
    if (line.ends_with('\r')) line.pop_back();
    client_->input.Consume(end + 1);
    // An empty line is a sign of life.
    if (!line.empty()) KB_TRY(TakeLine(line));
  }
  if (state_ == State::kUp) return Follow();
  KB_TRY(const bool whole, download_->Take(client_->input));
  return whole ? Install() : Ok();
}

Status Link::CheckLogHasRoom(uint64_t size) {
  const Status room = storage_.log().MakeRoom(size);
  return room.ok() ? Ok() : Error("this server's log cannot take changes: {}", room.message());
}

Status Link::Follow() {
  const bool must_wait =
      storage_.snapshot_is_congested() || engine_.keyspace().IsPausedFor(Keyspace::Pause::kClients);
  HoldInputBack(must_wait);
  if (must_wait || client_->input.empty()) return Ok();
  KB_TRY(CheckLogHasRoom(client_->input.size()));
  Status applied = applier_.Apply(client_->input);
  reporter_.Hear(applier_.TakeQuestion());
  if (!applied.ok() && !applier_.met_foreign_feed()) {
    Halt(applied);
    return Ok();
  }
  if (applied.ok() && client_->input.size() > engine_.clients().max_input_size()) {
    applied = Error("a command or transaction of its has passed client-query-buffer-limit");
  }
  // Going on from the offset would meet the same one again.
  must_sync_in_full_ |= !applied.ok();
  return applied;
}

Wake Link::Report(int64_t now) {
  return up() && client_ != nullptr ? reporter_.Report(*client_, now) : Wake{};
}

void Link::Send(std::initializer_list<std::string_view> command) {
  client_->reply().BulkArray(command);
  engine_.clients().Attend(*client_);
}

void Link::HoldInputBack(bool held) {
  using enum Client::State;
  if (client_ == nullptr || client_->state != (held ? kReady : kDeferred)) return;
  client_->state = held ? kDeferred : kReady;
  engine_.clients().Attend(*client_);
}

void Link::ServeClients() {
  const int64_t now = engine_.clock().SteadyMicros();
  if (client_ != nullptr && now - spoke_at_ >= kMicrosPerSecond) {
    spoke_at_ = now;
    client_->output.Append("\n");
    engine_.clients().Attend(*client_);
  }
  network_.ServeClients();
}

std::string_view Link::state_name() const {
  if (state_ == State::kDialling) return "connecting";
  if (state_ == State::kIntroducing || state_ == State::kAskedToSync) return "handshake";
  if (syncing()) return "sync";
  return up() ? "connected" : "connect";
}

void Link::WriteInfo(InfoWriter& out) const {
  const int64_t now = engine_.clock().SteadyMicros();
  const auto seconds_since = [now](int64_t time) { return (now - time) / kMicrosPerSecond; };
  out.Field("master_link_status", up() ? "up" : "down");
  out.Field("master_last_io_seconds_ago", up() ? seconds_since(heard_at_) : -1);
  out.Field("master_sync_in_progress", int{syncing()});
  out.Field("slave_read_repl_offset",
            history_.offset() + (up() && client_ != nullptr ? client_->input.size() : 0));
  out.Field("slave_repl_offset", history_.offset());
  if (download_) {
    const auto& total = download_->total();
    out.Field("master_sync_total_bytes", total ? static_cast<int64_t>(*total) : -1);
    out.Field("master_sync_read_bytes", download_->file().size());
    out.Field("master_sync_last_io_seconds_ago", seconds_since(heard_at_));
  }
  if (up()) return;
  out.Field("master_link_down_since_seconds",
            down_since_ == kNever ? -1 : seconds_since(down_since_));
  out.Field("master_link_stopped", int{halted()});
  if (!last_error_.empty()) out.Field("master_link_error", last_error_);
}

}  // namespace keybell
