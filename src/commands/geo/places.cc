#include "commands/geo/commands.h"
#include "commands/geo/notation.h"
#include "commands/sorted_sets/addition.h"
#include "engine/call.h"
#include "types/geo_area.h"

namespace keybell {
namespace {

// GEOADD key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]
Status Add(Call& call) {
  Addition addition;
  ArgReader reader(call.args_from(2));
  while (addition.AcceptOption(reader)) continue;
  const Args places = reader.rest();
  if (places.empty() || places.size() % 3 != 0 || (addition.only_new && addition.only_existing)) {
    return Error(kSyntaxError);
  }
  for (size_t i = 0; i < places.size(); i += 3) {
    KB_TRY(ToGeoPoint(places[i], places[i + 1]).status());
  }
  KB_TRY(auto set, call.db.EditOrCreate<SortedSet>(call.key()));

  for (size_t i = 0; i < places.size(); i += 3) {
    addition.Apply(*set, {places[i + 2], ToGeoPoint(places[i], places[i + 1])->score()});
  }
  if (addition.changed()) set.Commit(Event::kZadd);
  return call.reply.Integer(addition.count());
}

// GEODIST key member member [M | KM | FT | MI]
Status Distance(Call& call) {
  if (call.args.size() > 5) return Error(kSyntaxError);
  KB_TRY(const double unit, call.args.size() == 5 ? ToMetersPerUnit(call.args[4]) : 1.0);
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  const auto from = PlaceOf(set, call.args[2]);
  const auto to = PlaceOf(set, call.args[3]);
  if (!from || !to) return call.reply.Null();
  return ReplyDistance(call.reply, MetersBetween(*from, *to) / unit);
}

// GEOPOS key [member ...]
Status Positions(Call& call) {
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  call.reply.Array(call.args.size() - 2);
  for (const std::string_view member : call.args_from(2)) {
    if (const auto place = PlaceOf(set, member)) {
      ReplyPoint(call.reply, *place);
    } else {
      call.reply.NullArray();
    }
  }
  return Ok();
}

// GEOHASH key [member ...]
Status Geohashes(Call& call) {
  KB_TRY(const auto set, call.db.Read<SortedSet>(call.key()));
  call.reply.Array(call.args.size() - 2);
  for (const std::string_view member : call.args_from(2)) {
    if (const auto place = PlaceOf(set, member)) {
      const auto text = place->geohash();
      call.reply.Bulk({text.data(), text.size()});
    } else {
      call.reply.Null();
    }
  }
  return Ok();
}

constexpr KeySpec kRead = Key(1, kRO | kAccess);

// clang-format off
constexpr CommandRow kRows[] = {
    {"geoadd", Add, -5, kWrite | kDenyOom | kBrief, {Key(1, kRW | kUpdate)}, {Event::kZadd},
     "Adds places to a sorted set, or moves them.", 4},
    {"geodist", Distance, -4, kReadOnly | kBrief, {kRead}, {},
     "Gives the distance between two places.", 2},
    {"geopos", Positions, -2, kReadOnly | kBrief, {kRead}, {},
     "Gives the longitudes and latitudes of places.", 2},
    {"geohash", Geohashes, -2, kReadOnly | kBrief, {kRead}, {},
     "Gives the geohashes of places, as text.", 2},
};
// clang-format on

}  // namespace

void AddGeoPlaceCommands(CommandTable& table) { table.Add(Group::kGeo, kRows); }

}  // namespace keybell
