// The part of Link that leads from a new connection to the stream.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/numbers.h"
#include "base/text.h"
#include "feeds/catalog.h"
#include "replication/link.h"
#include "storage/loader.h"

namespace keybell {
namespace {

// That the stream after a snapshot has selected.
Result<int> StreamDatabase(const RdbHeader& header, const Keyspace& keyspace) {
  const int64_t db =
      std::max<int64_t>(ParseInteger(AuxField(header, "repl-stream-db")).value_or(0), 0);
  KB_TRY(CheckHasDatabase(keyspace, db));
  return static_cast<int>(db);
}

}  // namespace

void Link::Introduce() {
  state_ = State::kIntroducing;
  awaits_login_ = !options_.password.empty();
  if (awaits_login_) {
    options_.user.empty() ? Send({"AUTH", options_.password})
                          : Send({"AUTH", options_.user, options_.password});
  }
  replies_due_ = 0;
  primary_is_keybell_ = false;
  const auto tell = [this](std::initializer_list<std::string_view> command) {
    Send(command);
    ++replies_due_;
  };
  const int64_t port = options_.announced_port != 0 ? options_.announced_port : network_.port();
  tell({"REPLCONF", "listening-port", NumberText(port)});
  if (!options_.announced_host.empty()) tell({"REPLCONF", "ip-address", options_.announced_host});
  tell({"REPLCONF", "capa", "eof", "capa", "psync2", "capa", "keybell"});
  if (feeds_.all().empty()) tell({"REPLCONF", "capa", "keybell-no-feeds"});
  if (options_.supervisor != nullptr) {
    tell({"REPLCONF", kIntroductionOption, options_.supervisor->Introduction()});
  }
  // Valkey sends the deadlines of fields only to a replica that is new enough.
  tell({"REPLCONF", "version", "9.0.0"});
}

Status Link::TakeLine(std::string_view line) {
  if (state_ == State::kAskedToSync) return TakeSyncReply(line);
  if (state_ == State::kAwaitsSnapshot) {
    KB_TRY(download_, Download::Begin(line, storage_.disk()));
    state_ = State::kDownloading;
    return Ok();
  }
  if (std::exchange(awaits_login_, false)) {
    if (line == "+OK") return Ok();
    // A server without AUTH repeats its arguments.
    return Error("it refuses masteruser and masterauth: {}",
                 line.substr(0, line.find(", with args")));
  }
  // A primary need not know every option, and says so with ERR, unless it must be the supervisor's.
  if (!line.starts_with('+') &&
      (options_.supervisor != nullptr || !line.starts_with("-ERR Unrecognized"))) {
    return Error("it answers {}", line);
  }
  primary_is_keybell_ |= line.substr(1) == kKeybellsAnswer;
  if (--replies_due_ == 0) AskToSync();
  return Ok();
}

// To Redis and Valkey a feed is a plain stream, which they may flush, delete or overwrite. Only a
// full sync makes it one here too.
bool Link::MayContinue() const {
  return history_.active() && !must_sync_in_full_ && (primary_is_keybell_ || feeds_.all().empty());
}

void Link::AskToSync() {
  state_ = State::kAskedToSync;
  const std::string next = std::to_string(history_.offset() + 1);
  if (handed_over_) return Send({"PSYNC", history_.id(), next, "FAILOVER"});
  if (!MayContinue()) return Send({"PSYNC", "?", "-1"});
  Send({"PSYNC", history_.id(), next});
}

Status Link::TakeSyncReply(std::string_view line) {
  const auto words = SplitWords(line).value_or(std::vector<std::string>());
  const bool names_stream = words.size() >= 2 && IsReplicationId(words[1]);
  if (line == "+CONTINUE" || (names_stream && words[0] == "+CONTINUE")) {
    if (!MayContinue()) {
      if (handed_over_) std::exchange(handed_over_, nullptr)(Ok());
      return Error("it offers the rest of its stream, but this server needs a full sync");
    }
    if (names_stream && words[1] != history_.id()) {
      history_.Rename(words[1]);
      replicas_.DropAll("the stream has a new ID");
    }
    GoUp();
  } else if (names_stream && words.size() == 3 && words[0] == "+FULLRESYNC" &&
             ParseInteger(words[2]).value_or(-1) >= 0) {
    Log(LogLevel::kNotice, "The primary {}:{} starts a full sync", options_.primary->host,
        options_.primary->port);
    offered_ = {words[1], ParseUnsigned(words[2]).value_or(0)};
    state_ = State::kAwaitsSnapshot;
  } else {
    return Error("it answers {}", line);
  }
  if (handed_over_) std::exchange(handed_over_, nullptr)(Ok());
  return Ok();
}

// Clients are served from within this, and may close the connection or stop the link.
Status Link::Install() {
  const Download download = *std::exchange(download_, std::nullopt);
  state_ = State::kLoading;
  HoldInputBack(true);
  const auto is_wanted = [this] { return state_ == State::kLoading && !engine_.stopping(); };

  // With nothing to lose, the loading is check enough.
  if (storage_.HasData()) {
    const Result<RdbHeader> checked = storage_.Check(download.file(), [&] {
      ServeClients();
      return is_wanted() ? Ok() : Error("stopped");
    });
    if (!is_wanted()) return Ok();
    if (!checked.ok()) return Error(checked.message());
    KB_TRY(StreamDatabase(*checked, engine_.keyspace()).status());
  }

  replicas_.DropAll("this server is syncing in full");
  replicas_.ForgetSparedFeeds();
  history_.Clear();
  const Result<RdbHeader> header = storage_.Replace(download.file(), [this] { ServeClients(); });
  if (engine_.stopping()) return Ok();
  const Result<int> db =
      header.ok() ? StreamDatabase(*header, engine_.keyspace()) : Error(header.message());
  if (!db.ok()) return is_wanted() ? Error(db.message()) : Ok();
  // Also if the primary has gone meanwhile: an election goes by this offset.
  applier_.set_db(*db);
  history_.Begin(offered_.id, offered_.offset);
  must_sync_in_full_ = false;
  if (!is_wanted()) return Ok();
  failed_syncs_ = 0;
  // If the new log could not be started, the link waits for it, and then goes on from this offset.
  KB_TRY(CheckLogHasRoom(0));
  HoldInputBack(false);
  GoUp();
  return Ok();
}

void Link::GoUp() {
  Log(LogLevel::kNotice, "Following the primary {}:{} from offset {}", options_.primary->host,
      options_.primary->port, history_.offset());
  state_ = State::kUp;
  last_error_.clear();
  heard_at_ = engine_.clock().SteadyMicros();
  if (client_ != nullptr) applier_.Restart(*client_, primary_is_keybell_);
  reporter_.Restart();
}

}  // namespace keybell
