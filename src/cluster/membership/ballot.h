#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace keybell::cluster {

// What a node says of its data in an election, once it has left the old primary.
struct Ballot {
  // From the worst to the best. The numbers are stored.
  enum class Data : uint8_t {
    kLoading = 0,
    kDoubtful = 1,  // it has restarted without a log, so may have anything or nothing
    kStored = 2,    // it has restarted, with all that it had
    kCurrent = 3,   // it has been in the shard's stream since it started
  };

  // Nothing unless it is for the election that follows `epoch`.
  static std::optional<Ballot> Parse(std::string_view text, int64_t epoch);
  std::string Format(int64_t epoch) const;

  Data data = Data::kLoading;
  int64_t offset = 0;
  int64_t priority = 0;  // the lowest wins a tie, but 0 does not stand
};

// The last primary, or one of its followers.
struct Voter {
  std::string id;
  bool was_primary = false;
  bool alive = false;
  std::optional<Ballot> ballot;
};

// Who is to lead, or null while that is open. With `patient`, a node that has restarted leaves time
// for those that are not back yet.
const Voter* ChooseSuccessor(std::span<const Voter> voters, bool patient);

// Those whose data is a first part of the successor's, so that they can stay followers.
std::vector<std::string> FollowersOf(const Voter& successor, std::span<const Voter> voters);

}  // namespace keybell::cluster
