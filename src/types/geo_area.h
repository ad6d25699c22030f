#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "types/geohash.h"
#include "types/sorted_set.h"

namespace keybell {

// Along a great circle of a spherical Earth.
double MetersBetween(GeoPoint from, GeoPoint to);

// A circle or a box around a point. Sizes are in meters.
class GeoArea {
 public:
  static GeoArea Circle(GeoPoint center, double radius) { return {center, radius, std::nullopt}; }
  // A point is inside if it is within half the height of the center's parallel, and within half the
  // width of where its own parallel crosses the center's meridian.
  static GeoArea Box(GeoPoint center, double width, double height) {
    return {center, height / 2, width / 2};
  }

  // The distance from the center, if the point is inside.
  std::optional<double> DistanceIfInside(GeoPoint point) const;

  // Visits the members that are inside, with their distances, until `visit` returns false.
  void Search(const SortedSet& set, FunctionRef<bool(ScoredMember, double)> visit) const;

 private:
  struct ScoreSpan {
    uint64_t first;
    uint64_t end;
  };

  GeoArea(GeoPoint center, double reach, std::optional<double> half_width)
      : center_(center), reach_(reach), half_width_(half_width) {}

  // How far east and west the area can extend, in degrees.
  double LongitudeReach(double farthest_latitude) const;
  // Ascending spans that hold the score of every point inside.
  std::vector<ScoreSpan> Cover() const;

  GeoPoint center_;
  double reach_;                      // north and south
  std::optional<double> half_width_;  // of a box
};

}  // namespace keybell
