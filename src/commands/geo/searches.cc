#include <algorithm>
#include <vector>

#include "commands/effects.h"
#include "commands/geo/commands.h"
#include "commands/geo/notation.h"
#include "commands/geo/search_request.h"
#include "engine/key_positions.h"

namespace keybell {
namespace {

using enum SearchRequest::Syntax;

struct Match {
  ScoredMember member;
  double distance;  // in the request's unit
};

std::vector<Match> FindMatches(const SortedSet& set, const SearchRequest& request) {
  const size_t wanted = request.count.value_or(SIZE_MAX);
  std::vector<Match> matches;
  request.area().Search(set, [&](ScoredMember member, double meters) {
    matches.push_back({member, meters / request.unit});
    return !request.any || matches.size() < wanted;
  });
  if (!request.order) return matches;

  const bool ascending = request.order == Direction::kAscending;
  const auto precedes = [ascending](const Match& left, const Match& right) {
    if (left.distance == right.distance) return left.member < right.member;
    return (left.distance < right.distance) == ascending;
  };
  if (wanted < matches.size()) {
    std::nth_element(matches.begin(), matches.begin() + wanted, matches.end(), precedes);
    matches.resize(wanted);
  }
  std::sort(matches.begin(), matches.end(), precedes);
  return matches;
}

OwnedValue ToSortedSet(std::span<const Match> matches, bool distances_as_scores) {
  std::vector<ScoredMember> members;
  members.reserve(matches.size());
  for (const auto& [member, distance] : matches) {
    members.push_back({member.name, distances_as_scores ? distance : member.score});
  }
  std::sort(members.begin(), members.end());
  return SortedSet::Build(members);
}

void ReplyMatch(Reply& reply, const Match& match, const SearchRequest& request) {
  if (request.details() > 0) reply.Array(1 + request.details());
  reply.Bulk(match.member.name);
  if (request.with_distance) ReplyDistance(reply, match.distance);
  if (request.with_hash) reply.Integer(GeohashBits(match.member.score));
  if (request.with_coordinates) ReplyPoint(reply, GeoPoint::FromScore(match.member.score));
}

Status RunSearch(Call& call, SearchRequest::Form form) {
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.args[form.source_index()]));
  KB_TRY(const SearchRequest request, SearchRequest::Read(call, form, set));
  const std::vector<Match> matches = set ? FindMatches(*set, request) : std::vector<Match>();
  if (request.destination) {
    KB_TRY(StoreAndLogResult(
        call, *request.destination, ToSortedSet(matches, request.store_distances),
        form.syntax == kSearch ? Event::kGeosearchstore : Event::kGeoradiusstore));
    return call.reply.Integer(matches.size());
  }
  call.reply.Array(matches.size());
  for (const Match& match : matches) ReplyMatch(call.reply, match, request);
  return Ok();
}

// GEOSEARCH key <FROMMEMBER member | FROMLONLAT longitude latitude>
//     <BYRADIUS radius unit | BYBOX width height unit> [options]
// GEORADIUS_RO key longitude latitude radius unit [options]
// GEORADIUSBYMEMBER_RO key member radius unit [options]
template <SearchRequest::Syntax kSyntax>
Status Search(Call& call) {
  return RunSearch(call, {kSyntax, false});
}

// GEOSEARCHSTORE destination source ... [STOREDIST]
// GEORADIUS ... [STORE key | STOREDIST key], and the same for GEORADIUSBYMEMBER
template <SearchRequest::Syntax kSyntax>
Status SearchOrStore(Call& call) {
  return RunSearch(call, {kSyntax, true});
}

constexpr KeySpec kRead = Key(1, kRO | kAccess);

// Of an option that is repeated, the last counts.
template <size_t kFirstOption, bool kDistances>
size_t FindDestination(Args args) {
  size_t found = 0;
  for (size_t i = kFirstOption; i + 1 < args.size(); ++i) {
    const bool distances = EqualsIgnoringCase(args[i], "storedist");
    if (!distances && !EqualsIgnoringCase(args[i], "store")) continue;
    ++i;
    if (distances == kDistances) found = i;
  }
  return found;
}

template <int8_t kFirstOption>
constexpr std::array<KeySpec, 3> kRadiusKeys = {
    kRead,
    WithFinder(KeyAfter("STORE", kFirstOption, kOW | kUpdate),
               FindDestination<kFirstOption, false>),
    WithFinder(KeyAfter("STOREDIST", kFirstOption, kOW | kUpdate),
               FindDestination<kFirstOption, true>)};

// clang-format off
constexpr CommandRow kRows[] = {
    {"geosearch", Search<kSearch>, -7, kReadOnly, {kRead}, {},
     "Lists the places in a circle or a box."},
    {"geosearchstore", SearchOrStore<kSearch>, -8, kWrite | kDenyOom,
     {Key(1, kOW | kUpdate), Key(2, kRO | kAccess)}, {Event::kGeosearchstore, Event::kDel},
     "Stores what GEOSEARCH would list."},
    {"georadius", SearchOrStore<kRadius>, -6, kWrite | kDenyOom, kRadiusKeys<6>,
     {Event::kGeoradiusstore, Event::kDel},
     "Lists or stores the places around a point."},
    {"georadius_ro", Search<kRadius>, -6, kReadOnly, {kRead}, {},
     "Lists the places around a point."},
    {"georadiusbymember", SearchOrStore<kRadiusByMember>, -5, kWrite | kDenyOom, kRadiusKeys<5>,
     {Event::kGeoradiusstore, Event::kDel},
     "Lists or stores the places around a member."},
    {"georadiusbymember_ro", Search<kRadiusByMember>, -5, kReadOnly, {kRead}, {},
     "Lists the places around a member."},
};
// clang-format on

}  // namespace

void AddGeoSearchCommands(CommandTable& table) { table.Add(Group::kGeo, kRows); }

}  // namespace keybell
