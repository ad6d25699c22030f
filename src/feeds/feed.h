#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/glob.h"
#include "base/random.h"
#include "feeds/definition.h"
#include "feeds/partition.h"
#include "feeds/record_fields.h"
#include "feeds/retention.h"
#include "types/stream.h"

namespace keybell {

class Engine;
class Entry;
class Feed;
class Unsynced;

// What all feeds share.
struct FeedCommons {
  Engine& engine;
  Unsynced& unsynced;
  size_t rejecting = 0;  // how many are full and refuse writes
  uint64_t records_made = 0;
  std::vector<std::string_view> words;  // of the record being made
};

// A definition, and the stream of that name, which must exist. Only this adds and trims its
// records. The stream's count of added records is the last `seq`.
class Feed {
 public:
  // What is stored of a feed, besides its definition and its stream.
  struct Losses {
    StreamId last_trimmed;
    uint64_t dropped = 0;
  };
  struct GroupFigures {
    std::string_view name;
    uint64_t lag;
    size_t pending;
    // The oldest record that it has yet to read or to acknowledge.
    std::optional<StreamId> oldest_needed;
  };

  Feed(FeedCommons& commons, int db, std::string_view name);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() { SetRejecting(false); }

  int db() const { return db_; }
  const std::string& name() const { return name_; }
  const FeedDefinition& definition() const { return definition_; }
  const Losses& losses() const { return losses_; }
  const std::optional<Partition>& partition() const { return partition_; }
  bool sealed() const { return partition_ && partition_->sealed_at != 0; }
  // Whether its slot is another shard's, or is being handed over. Nothing may change it then.
  bool dormant() const;
  // To be read at once.
  Stream stream() const;
  // The caller logs what it changes.
  Stream Edit();

  // Only for the catalog, which indexes the patterns.
  void Define(FeedDefinition definition);
  void SetPartition(Partition partition);
  bool Excludes(std::string_view key) const;
  // Tells a feed that several patterns lead to from one that the same search has yet to find.
  uint64_t last_search = 0;
  // Tells it from an earlier feed of its name. Loading other data starts a new era.
  struct Origin {
    uint64_t era = 0;
    uint64_t serial = 0;
  } origin;

  // Two primaries that run at once expire the same keys in the same millisecond. So that their
  // records' IDs differ, a promoted one counts within each millisecond from a number of its own.
  void StartTerm(Random& random);

  // The fields of the next record are to be added to what this returns, and then it is appended.
  RecordFields BeginRecord(std::string_view event);
  void AppendRecord();

  // Trims some of what is due by age or size, and settles whether the feed is full. Returns
  // whether more is due. Only on a primary.
  bool Trim();
  // Trims until the feed is within its bound, or full. Of a large excess it takes only a part,
  // more than the newest record has added, and leaves the rest to the job.
  void KeepWithinBound();
  // These two tell that groups may need less than before.
  void Acknowledged(StreamId id) { retention_.Release(id); }
  void GroupsChanged() { retention_.Forget(); }
  void RestoreLosses(Losses losses) { losses_ = losses; }

  size_t bound() const;
  // Whether it would refuse writes, were this the primary.
  bool full() const;
  bool rejecting() const { return rejecting_; }
  uint64_t rejected = 0;

  // If records after `place` are gone, or it never was one of this feed's: the ID to go on from.
  std::optional<StreamId> GapAfter(StreamId place) const;
  // 0 without records.
  uint64_t first_seq() const;
  std::vector<GroupFigures> Groups() const;

 private:
  const Entry& entry() const;
  bool IsOverBound() const;
  void Remove(const std::vector<StreamId>& ids, bool needed);
  StreamId NextId(const StreamRecords& records);
  void Announce(Event event) const;
  void SetRejecting(bool rejecting);
  uint64_t CountAfter(StreamId id) const;

  FeedCommons& commons_;
  int db_;
  std::string name_;
  uint64_t hash_;
  FeedDefinition definition_;
  std::vector<Glob> excludes_;
  Losses losses_;
  Retention retention_;
  std::optional<Partition> partition_;
  std::optional<uint64_t> new_term_;  // until its first record, whose ID then holds it
  bool rejecting_ = false;
};

// The number in a record's first field, if it starts as a feed's records do.
std::optional<uint64_t> SeqOf(const StreamRecord& record);

}  // namespace keybell
