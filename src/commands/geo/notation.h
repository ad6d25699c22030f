#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "resp/reply.h"
#include "types/geohash.h"
#include "types/sorted_set.h"

// How the geo commands read and write places and distances.
namespace keybell {

Result<GeoPoint> ToGeoPoint(std::string_view longitude, std::string_view latitude);
Result<double> ToMetersPerUnit(std::string_view unit);

inline std::optional<GeoPoint> PlaceOf(const std::optional<const SortedSet>& set,
                                       std::string_view member) {
  const std::optional<double> score = set ? set->ScoreOf(member) : std::nullopt;
  if (!score) return std::nullopt;
  return GeoPoint::FromScore(*score);
}

Replied ReplyPoint(Reply& reply, GeoPoint point);
// As text with four decimals.
Replied ReplyDistance(Reply& reply, double distance);

}  // namespace keybell
