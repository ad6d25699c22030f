#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "replication/history.h"
#include "replication/options.h"
#include "replication/replica.h"
#include "storage/storage.h"

namespace keybell {

class FeedCatalog;

// Sends the stream to this server's replicas, each at its own pace. On a primary the stream is the
// journal; on a replica it is what its own primary sent.
class Replicas {
 public:
  // `stream_db` gives the database that a primary's stream has selected.
  Replicas(Engine& engine, Storage& storage, const FeedCatalog& feeds,
           const ReplicationOptions& options, History& history, std::function<int()> stream_db);

  Replica& Of(Client& client);
  // Call for each client that disconnects or is reset.
  void Release(Client& client);
  // Those that have asked for the stream or a snapshot.
  const std::vector<Replica*>& all() const { return attached_; }
  size_t CountApplied(uint64_t offset) const;
  size_t CountSynced(uint64_t offset) const;
  // For min-replicas-to-write, as of the last turn.
  int64_t in_touch() const { return in_touch_; }

  // Starts or stops making the journal the stream.
  void Lead(bool leading);
  // The offset that a replica needs to have all changes so far.
  uint64_t OffsetOfChanges();
  // Puts a request for reports into this turn's stream. With `synced`, replicas sync their logs.
  void AskForReports(bool synced = false);
  // While a handover is under way, the offset must stand still.
  void set_pinging(bool pinging) { pinging_ = pinging; }

  // Takes on a replica: with the rest of the stream `id` after `offset` if possible, or else in
  // full.
  void Attach(Replica& replica, std::string_view id, int64_t offset);
  void DropAll(std::string_view reason);
  // A flush has spared a feed, which only Keybell would repeat.
  void NoteSparedFeed() { spared_feed_ = true; }
  void ForgetSparedFeeds() { peers_start_ = without_feeds_until_ = 0; }

  // A job: starts snapshots, and keeps the time limits.
  Wake Tend(int64_t now);
  // Call once a turn's changes are in the log, and before its output leaves.
  Wake Send();

  void WriteInfo(InfoWriter& out) const;

 private:
  struct Stats {
    uint64_t full = 0;
    uint64_t continued = 0;
    uint64_t not_continued = 0;
    uint64_t bytes_sent = 0;
  };

  void Drop(Replica& replica, std::string_view reason);
  void Write(Replica& replica, std::string_view bytes);
  void GoOnline(Replica& replica);
  void Interject(std::string_view command);
  void SettleSparedFeed();
  bool HasFeedsAsAt(const Replica& replica, uint64_t offset) const;

  bool HasRoomForSnapshot() const;
  void StartSnapshot();
  void EndSnapshot(const std::shared_ptr<ScratchFile>& file, const Result<uint64_t>& size);
  void CheckAlive(Replica& replica, int64_t now);
  bool KeepsUp(Replica& replica);
  bool SendTo(Replica& replica, size_t window);
  Status SendSnapshot(Replica& replica, size_t window);

  Engine& engine_;
  Storage& storage_;
  const FeedCatalog& feeds_;
  const ReplicationOptions& options_;
  History& history_;
  std::function<int()> stream_db_;

  std::map<uint64_t, Replica> by_client_id_;
  std::vector<Replica*> attached_;
  int64_t in_touch_ = 0;
  bool leading_ = true;
  bool pinging_ = true;
  uint64_t changes_end_ = 0;
  std::string_view question_;
  bool spared_feed_ = false;
  uint64_t without_feeds_until_ = 0;  // the last offset at which there was none
  // A replica that is not Keybell cannot be sent the stream from before this offset.
  uint64_t peers_start_ = 0;
  int64_t checked_at_ = 0;
  int64_t pinged_at_ = 0;
  int64_t alone_since_ = 0;
  Stats stats_;
};

}  // namespace keybell
