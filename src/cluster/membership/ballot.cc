#include "cluster/membership/ballot.h"

#include <algorithm>
#include <tuple>

#include "cluster/fields.h"

namespace keybell::cluster {
namespace {

using enum Ballot::Data;

// A primary without a log is all that a shard may have, as a cache. A follower like that would
// replace data that may come back with none.
bool Stands(const Voter& voter) {
  if (!voter.ballot) return false;
  if (voter.was_primary) return voter.ballot->data >= kDoubtful;
  return voter.ballot->data >= kStored && voter.ballot->priority != 0;
}

// A primary's log has all that it sent, although after a crash it cannot name the offset. But a
// power cut may have taken its end, so that counts only where all have restarted.
auto MeritOf(const Voter& voter, bool all_restarted) {
  const Ballot& ballot = *voter.ballot;
  return std::tuple(ballot.data >= kStored, all_restarted && voter.was_primary, ballot.offset,
                    ballot.data, voter.was_primary, -ballot.priority, voter.id);
}

}  // namespace

std::optional<Ballot> Ballot::Parse(std::string_view text, int64_t epoch) {
  const Result<Fields> fields = Fields::Parse(text);
  if (!fields.ok() || fields->Number("epoch") != epoch) return std::nullopt;
  const int64_t data = std::clamp<int64_t>(fields->Number("data"), 0, static_cast<int>(kCurrent));
  return Ballot{static_cast<Data>(data), fields->Number("offset"),
                std::max<int64_t>(fields->Number("priority"), 0)};
}

std::string Ballot::Format(int64_t epoch) const {
  Fields fields;
  fields.Set("epoch", epoch).Set("data", static_cast<int64_t>(data));
  return fields.Set("offset", offset).Set("priority", priority).Format();
}

const Voter* ChooseSuccessor(std::span<const Voter> voters, bool patient) {
  const bool all_restarted = std::ranges::none_of(
      voters, [](const Voter& voter) { return Stands(voter) && voter.ballot->data == kCurrent; });
  const Voter* best = nullptr;
  for (const Voter& voter : voters) {
    if (!Stands(voter)) continue;
    if (best == nullptr || MeritOf(voter, all_restarted) > MeritOf(*best, all_restarted))
      best = &voter;
  }
  if (best == nullptr) return nullptr;
  const auto may_have_more = [&](const Voter& voter) {
    if (!voter.ballot) return voter.alive || (all_restarted && patient);
    if (voter.ballot->data == kLoading) return all_restarted || !voter.was_primary;
    return voter.ballot->data >= kStored && best->ballot->data == kDoubtful;
  };
  return std::ranges::any_of(voters, may_have_more) ? nullptr : best;
}

std::vector<std::string> FollowersOf(const Voter& successor, std::span<const Voter> voters) {
  std::vector<std::string> followers;
  for (const Voter& voter : voters) {
    if (&voter != &successor && voter.ballot && voter.ballot->data == kCurrent &&
        successor.ballot->data >= kStored && voter.ballot->offset <= successor.ballot->offset) {
      followers.push_back(voter.id);
    }
  }
  return followers;
}

}  // namespace keybell::cluster
