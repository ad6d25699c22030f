#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "replication/applier.h"
#include "replication/download.h"
#include "replication/history.h"
#include "replication/network.h"
#include "replication/options.h"
#include "replication/replicas.h"
#include "replication/reporter.h"
#include "storage/storage.h"

namespace keybell {

class FeedCatalog;

// A replica's connection to its primary, from dialling through the sync to the stream. It connects
// again after any failure, except a command that it cannot apply.
class Link {
 public:
  Link(Engine& engine, Storage& storage, FeedCatalog& feeds, Network& network,
       const ReplicationOptions& options, History& history, Replicas& replicas);

  // Follows the primary that the options name. With `handed_over`, that is still a replica, and is
  // asked to take over; the function learns whether it did.
  void Start(std::function<void(const Status&)> handed_over = {});
  void Stop();
  // Call for each client that disconnects.
  void Release(const Client& client);

  bool up() const { return state_ == State::kUp; }
  bool halted() const { return state_ == State::kHalted; }
  int stream_db() const { return applier_.db(); }
  void set_stream_db(int db) { applier_.set_db(db); }
  // As ROLE gives it.
  std::string_view state_name() const;

  // A job.
  Wake Run(int64_t now);
  // Call once a turn's changes are in the log.
  Wake Report(int64_t now);

  void WriteInfo(InfoWriter& out) const;

 private:
  enum class State : uint8_t {
    kOff,
    kWaiting,  // for the next try
    kDialling,
    kIntroducing,
    kAskedToSync,
    kAwaitsSnapshot,
    kDownloading,
    kLoading,
    kUp,
    kHalted,
  };

  bool syncing() const { return state_ >= State::kAwaitsSnapshot && state_ <= State::kLoading; }
  Result<Wake> Advance(int64_t now);
  Status TakeInput();
  void Introduce();
  Status TakeLine(std::string_view line);
  bool MayContinue() const;
  void AskToSync();
  Status TakeSyncReply(std::string_view line);
  Status Install();
  void GoUp();
  Status CheckLogHasRoom(uint64_t size);
  Status Follow();
  void Halt(const Status& cause);

  void Send(std::initializer_list<std::string_view> command);
  void HoldInputBack(bool held);
  void ServeClients();
  void Close();
  void Fail(const Status& cause);

  Engine& engine_;
  Storage& storage_;
  FeedCatalog& feeds_;
  Network& network_;
  const ReplicationOptions& options_;
  History& history_;
  Replicas& replicas_;
  Applier applier_;
  Reporter reporter_;

  State state_ = State::kOff;
  Client* client_ = nullptr;
  std::function<void(const Status&)> handed_over_;
  bool running_ = false;  // its job is serving clients, which runs jobs
  bool must_sync_in_full_ = false;
  bool primary_is_keybell_ = false;
  bool awaits_login_ = false;
  int replies_due_ = 0;
  Place offered_;  // that the snapshot on its way is at
  std::optional<Download> download_;

  std::string last_error_;
  int failed_syncs_ = 0;
  int64_t retry_at_ = 0;
  int64_t down_since_ = kNever;  // never, unless it has been up
  uint64_t bytes_heard_ = 0;
  int64_t heard_at_ = 0;
  int64_t spoke_at_ = 0;
  uint64_t bytes_received_ = 0;
};

}  // namespace keybell
