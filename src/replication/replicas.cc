#include "replication/replicas.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "feeds/catalog.h"
#include "net/sockets.h"

namespace keybell {
namespace {

using enum Replica::State;

constexpr std::string_view kPing = "*1\r\n$4\r\nPING\r\n";
constexpr std::string_view kAskForReport = "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n";
// Redis and Valkey do not look at the last word.
constexpr std::string_view kAskForSync = "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$5\r\nfsync\r\n";

std::string_view NameOf(Replica::State state) {
  if (state == kOnline) return "online";
  return state == kReceivesSnapshot ? "send_bulk" : "wait_bgsave";
}

}  // namespace

Replicas::Replicas(Engine& engine, Storage& storage, const FeedCatalog& feeds,
                   const ReplicationOptions& options, History& history,
                   std::function<int()> stream_db)
    : engine_(engine),
      storage_(storage),
      feeds_(feeds),
      options_(options),
      history_(history),
      stream_db_(std::move(stream_db)) {
  engine.info().Add("Stats", [this](InfoWriter& out) {
    out.Field("sync_full", stats_.full);
    out.Field("sync_partial_ok", stats_.continued);
    out.Field("sync_partial_err", stats_.not_continued);
    out.Field("total_net_repl_output_bytes", stats_.bytes_sent);
  });
  engine.info().Add("Memory", [this](InfoWriter& out) {
    out.Field("mem_replication_backlog", history_.backlog().memory());
  });
  engine.info().OnReset([this] { stats_ = {}; });
}

Replica& Replicas::Of(Client& client) {
  if (client.replica != nullptr) return *client.replica;
  Replica& replica = by_client_id_.try_emplace(client.id, Replica{client}).first->second;
  if (options_.supervisor != nullptr) replica.vouched = -1;
  replica.host = HostOf(client.peer.address);
  return *(client.replica = &replica);
}

void Replicas::Release(Client& client) {
  Replica* replica = std::exchange(client.replica, nullptr);
  if (replica == nullptr) return;
  if (std::erase(attached_, replica) > 0) {
    if (!replica->snapshot_only && client.state != Client::State::kDropped) {
      Log(LogLevel::kNotice, "Replica {}:{} has gone", replica->host, replica->port);
    }
    // After RESET, the connection would be left in the middle of the stream.
    if (client.last_command != nullptr && client.last_command->name == "reset") {
      client.state = Client::State::kDropped;
    }
    alone_since_ = engine_.clock().SteadyMicros();
  }
  by_client_id_.erase(client.id);
}

void Replicas::Drop(Replica& replica, std::string_view reason) {
  if (replica.client.state == Client::State::kDropped) return;
  Log(LogLevel::kWarning, "Closing replica {}:{}: {}", replica.host, replica.port, reason);
  engine_.clients().Drop(replica.client);
}

void Replicas::DropAll(std::string_view reason) {
  for (Replica* replica : std::exchange(attached_, {})) Drop(*replica, reason);
  alone_since_ = engine_.clock().SteadyMicros();
  in_touch_ = 0;
}

size_t Replicas::CountApplied(uint64_t offset) const {
  return std::ranges::count_if(attached_, [offset](const Replica* replica) {
    return std::cmp_greater_equal(std::min(replica->applied, replica->vouched), offset);
  });
}

// Redis and Valkey report 0 while they have yet to start their log.
size_t Replicas::CountSynced(uint64_t offset) const {
  return std::ranges::count_if(attached_, [offset](const Replica* replica) {
    return replica->synced > 0 &&
           std::cmp_greater_equal(std::min(replica->synced, replica->vouched), offset);
  });
}

void Replicas::Lead(bool leading) {
  leading_ = leading;
  question_ = {};
  alone_since_ = engine_.clock().SteadyMicros();
  if (!leading || !history_.active()) return engine_.journal().Share(nullptr);
  changes_end_ = history_.offset();
  engine_.journal().Share([this](std::string_view changes) {
    history_.backlog().Append(changes);
    changes_end_ = history_.offset();
  });
}

uint64_t Replicas::OffsetOfChanges() {
  engine_.journal().Deliver();
  return leading_ && history_.active() ? changes_end_ : history_.offset();
}

void Replicas::AskForReports(bool synced) {
  if (synced || question_.empty()) question_ = synced ? kAskForSync : kAskForReport;
}

void Replicas::Interject(std::string_view command) {
  if (!leading_ || attached_.empty()) return;
  engine_.journal().Deliver();
  history_.backlog().Append(command);
}

// Only between units, when the flush is in the stream.
void Replicas::SettleSparedFeed() {
  if (std::exchange(spared_feed_, false)) peers_start_ = history_.offset();
}

// Whether it has what this server had of feeds at that offset. Redis and Valkey have plain streams,
// as has a Keybell that got its data through one of them.
bool Replicas::HasFeedsAsAt(const Replica& replica, uint64_t offset) const {
  if (!replica.is_keybell) return !spared_feed_ && offset >= peers_start_;
  return !replica.lacks_feeds || feeds_.all().empty() || offset <= without_feeds_until_;
}

void Replicas::Write(Replica& replica, std::string_view bytes) {
  replica.client.output.Append(bytes);
  replica.output_end += bytes.size();
  engine_.clients().Attend(replica.client);
}

void Replicas::GoOnline(Replica& replica) {
  replica.state = kOnline;
  replica.reported_at = replica.heard_at = engine_.clock().SteadyMicros();
}

void Replicas::Attach(Replica& replica, std::string_view id, int64_t offset) {
  engine_.clients().SetRole(replica.client, Client::Role::kReplica);
  replica.output_end = replica.client.output_end();
  if (attached_.empty()) checked_at_ = pinged_at_ = engine_.clock().SteadyMicros();
  attached_.push_back(&replica);

  const bool may_continue = offset >= 0 && !replica.snapshot_only && HasFeedsAsAt(replica, offset);
  if (may_continue && history_.Continues(id, offset)) {
    Log(LogLevel::kNotice, "Replica {}:{} goes on from offset {}", replica.host, replica.port,
        offset);
    ++stats_.continued;
    replica.position = offset;
    Write(replica, replica.knows_both_ids ? fmt::format("+CONTINUE {}\r\n", history_.id())
                                          : "+CONTINUE\r\n");
    return GoOnline(replica);
  }
  Log(LogLevel::kNotice, "Replica {}:{} needs a full sync", replica.host, replica.port);
  ++stats_.full;
  stats_.not_continued += id == "?" ? 0 : 1;
  replica.state = kAwaitsTurn;
  if (!history_.active() && leading_ && !replica.snapshot_only) {
    // The old ID stood for data that kept changing. Offset 0 stands for no data, to WAITAOF and to
    // Sentinel.
    history_.Begin(NewReplicationId(), std::max<uint64_t>(history_.offset(), 1));
    Lead(true);
  }
}

void Replicas::CheckAlive(Replica& replica, int64_t now) {
  const Client& client = replica.client;
  if (replica.state < kReceivesSnapshot) return Write(replica, "\n");
  const OutputLimit& limit = engine_.clients().output_limits().replica;
  const int64_t stalled = client.sendable() > 0 ? now - client.output_moved_at : 0;
  if (replica.has_position() && limit.soft > 0 &&
      history_.offset() - replica.position > limit.soft &&
      stalled > limit.soft_seconds * kMicrosPerSecond) {
    return engine_.clients().DropForOutput(
        replica.client, "it is a replica that has stopped reading, and is over the soft limit");
  }
  if (std::exchange(replica.bytes_heard, client.bytes_received) != client.bytes_received) {
    replica.heard_at = now;
  }
  const bool must_report = replica.state == kOnline && replica.acknowledges;
  if ((must_report ? now - replica.heard_at : stalled) > options_.timeout_micros()) {
    Drop(replica, "it has been silent for longer than repl-timeout");
  }
}

Wake Replicas::Tend(int64_t now) {
  in_touch_ = std::ranges::count_if(attached_, [&](const Replica* replica) {
    return replica->applied >= 0 &&
           (now - replica->reported_at) / kMicrosPerSecond <= options_.max_lag_seconds;
  });
  if (attached_.empty()) {
    if (!leading_ || !history_.active() || options_.backlog_seconds == 0) return {};
    const int64_t frees_at = alone_since_ + options_.backlog_seconds * kMicrosPerSecond;
    if (now < frees_at) return {.steady = frees_at};
    Log(LogLevel::kNotice, "Freeing the backlog, after repl-backlog-ttl without a replica");
    Lead(false);
    history_.Forget();
    Lead(true);
    return {};
  }

  if (now - checked_at_ >= kMicrosPerSecond) {
    checked_at_ = now;
    for (Replica* replica : attached_) CheckAlive(*replica, now);
  }
  const int64_t period = options_.ping_seconds * kMicrosPerSecond;
  if (now - pinged_at_ >= period) {
    pinged_at_ = now;
    if (pinging_ && history_.active()) Interject(kPing);
  }
  const Wake wake{.steady = std::min(checked_at_ + kMicrosPerSecond, pinged_at_ + period)};
  if (std::ranges::count(attached_, kAwaitsTurn, &Replica::state) == 0 ||
      !storage_.can_take_snapshot() || !HasRoomForSnapshot()) {
    return wake;
  }
  StartSnapshot();
  return Wake::Now();
}

Wake Replicas::Send() {
  if (!history_.active() && attached_.empty()) return {};
  engine_.journal().Deliver();
  SettleSparedFeed();
  const std::string_view question = std::exchange(question_, {});
  if (history_.active() && !question.empty()) Interject(question);
  if (feeds_.all().empty()) without_feeds_until_ = history_.offset();
  const uint64_t written_before = history_.written();
  if (engine_.journal().pending().empty()) history_.MarkWritten();

  // A replica that reads fast enough must be able to gain on the largest writes.
  const size_t window = std::max<size_t>(kMiB, 2 * (history_.written() - written_before));
  uint64_t kept_from = history_.offset() - std::min(history_.offset(), options_.backlog_size);
  bool more = false;
  for (Replica* replica : attached_) {
    if (!KeepsUp(*replica)) continue;
    more |= SendTo(*replica, window);
    if (replica->has_position()) kept_from = std::min(kept_from, replica->position);
  }
  history_.backlog().TrimTo(kept_from);
  return more ? Wake::Now() : Wake{};
}

bool Replicas::KeepsUp(Replica& replica) {
  const size_t hard = engine_.clients().output_limits().replica.hard;
  const size_t most =
      std::max(hard == 0 ? OutputQueue::kDefaultLimit : hard, options_.backlog_size);
  const Client::State state = replica.client.state;
  if (replica.client.output_end() < replica.output_end) {
    Drop(replica, "its connection has failed");
  } else if (replica.client.output_end() > replica.output_end || state == Client::State::kBlocked ||
             state == Client::State::kDeferred) {
    Drop(replica, "it sent a command whose reply would land in the stream");
  } else if (replica.has_position() && history_.offset() - replica.position > most) {
    engine_.clients().DropForOutput(replica.client,
                                    "it is a replica that has fallen behind by the hard limit");
  } else if (replica.has_position() && !replica.is_keybell && replica.position < peers_start_) {
    Drop(replica, "a flush has spared a feed, so it must sync again in full");
  }
  return replica.client.state == Client::State::kReady;
}

// Returns whether to come back at once: if the socket takes all, nothing else would start a turn.
bool Replicas::SendTo(Replica& replica, size_t window) {
  Client& client = replica.client;
  const uint64_t end_before = replica.output_end;
  if (replica.state == kReceivesSnapshot) {
    if (const Status sent = SendSnapshot(replica, window); !sent.ok()) {
      Drop(replica, sent.message());
      return false;
    }
  }
  const auto is_behind = [&] {
    return replica.state == kOnline && replica.position < history_.written();
  };
  // An I/O thread takes one window for each of its round trips, however short the turns are.
  if (is_behind() && client.peer.io_thread != 0) {
    window = std::max(window, std::min(history_.written() - replica.position, 8 * kMiB));
  }
  while (is_behind() && client.output.size() < window) {
    const std::string_view bytes =
        history_.backlog().From(replica.position).substr(0, history_.written() - replica.position);
    Write(replica, bytes);
    replica.position += bytes.size();
  }
  stats_.bytes_sent += replica.output_end - end_before;
  if (replica.output_end > end_before && engine_.holds().sync_demanded()) {
    engine_.holds().AwaitSync(client);
  }
  return client.awaits_attention && (is_behind() || replica.state == kReceivesSnapshot);
}

void Replicas::WriteInfo(InfoWriter& out) const {
  out.Field("connected_slaves", attached_.size());
  if (options_.needs_replicas()) out.Field("min_slaves_good_slaves", in_touch_);
  const int64_t now = engine_.clock().SteadyMicros();
  size_t number = 0;
  for (const Replica* replica : attached_) {
    out.Field(fmt::format("slave{}", number++),
              fmt::format(
                  "ip={},port={},state={},offset={},lag={}", replica->host, replica->port,
                  NameOf(replica->state), std::max<int64_t>(replica->applied, 0),
                  replica->state == kOnline ? (now - replica->reported_at) / kMicrosPerSecond : 0));
  }
}

}  // namespace keybell
