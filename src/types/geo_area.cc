#include "types/geo_area.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace keybell {
namespace {

constexpr double kEarthRadius = 6372797.560856;  // as Redis has it
constexpr double kRadiansPerDegree = std::numbers::pi / 180;
constexpr double kQuarterTurn = std::numbers::pi / 2;

// More than a cell, and than any rounding.
constexpr double kMarginDegrees = 1e-5;
// More squares fit an area better, but each costs two searches of the set.
constexpr int64_t kMaxSquares = 16;
constexpr int64_t kGridSize = int64_t{1} << kGeoGridBits;

double Radians(double degrees) { return degrees * kRadiansPerDegree; }

double MetersNorthOrSouth(GeoPoint from, GeoPoint to) {
  return kEarthRadius * std::fabs(Radians(to.latitude) - Radians(from.latitude));
}

// Columns or rows, both ends included. Columns go on past either end of the grid.
struct CellRun {
  CellRun Coarser() const { return {first >> 1, last >> 1}; }
  int64_t size() const { return last - first + 1; }

  int64_t first;
  int64_t last;
};

int64_t UnwrappedColumn(double longitude) {
  if (longitude < -180) return GeoColumnOf(longitude + 360) - kGridSize;
  if (longitude > 180) return GeoColumnOf(longitude - 360) + kGridSize;
  return GeoColumnOf(longitude);
}

}  // namespace

double MetersBetween(GeoPoint from, GeoPoint to) {
  const double across = std::sin((Radians(to.longitude) - Radians(from.longitude)) / 2);
  if (across == 0) return MetersNorthOrSouth(from, to);
  const double start = Radians(from.latitude);
  const double end = Radians(to.latitude);
  const double along = std::sin((end - start) / 2);
  const double haversine = along * along + std::cos(start) * std::cos(end) * across * across;
  return 2 * kEarthRadius * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

std::optional<double> GeoArea::DistanceIfInside(GeoPoint point) const {
  if (MetersNorthOrSouth(center_, point) > reach_) return std::nullopt;
  if (half_width_ && MetersBetween(point, {center_.longitude, point.latitude}) > *half_width_) {
    return std::nullopt;
  }
  const double distance = MetersBetween(center_, point);
  if (!half_width_ && distance > reach_) return std::nullopt;
  return distance;
}

double GeoArea::LongitudeReach(double farthest_latitude) const {
  // A box is widest on its parallel nearest a pole, and a circle where meridians touch it.
  const double angle = (half_width_ ? *half_width_ / 2 : reach_) / kEarthRadius;
  const double latitude = half_width_ ? farthest_latitude : center_.latitude;
  const double sine = std::sin(std::min(angle, kQuarterTurn)) / std::cos(Radians(latitude));
  if (sine >= 1) return 180;
  return std::asin(sine) / kRadiansPerDegree * (half_width_ ? 2 : 1);
}

std::vector<GeoArea::ScoreSpan> GeoArea::Cover() const {
  const double height = reach_ / kEarthRadius / kRadiansPerDegree + kMarginDegrees;
  const double south = std::max(center_.latitude - height, -GeoPoint::kMaxLatitude);
  const double north = std::min(center_.latitude + height, GeoPoint::kMaxLatitude);
  const double width = LongitudeReach(std::max(north, -south)) + kMarginDegrees;
  CellRun columns{UnwrappedColumn(center_.longitude - width),
                  UnwrappedColumn(center_.longitude + width)};
  CellRun rows{GeoRowOf(south), GeoRowOf(north)};

  std::vector<ScoreSpan> squares;
  squares.reserve(kMaxSquares + 1);
  if (columns.first < 0 || columns.last >= kGridSize || rows.last == kGridSize) {
    // Points exactly on the eastern or northern edge have scores beyond the grid's.
    squares.push_back({kGridSize * kGridSize, 4 * kGridSize * kGridSize});
    rows = {std::min(rows.first, kGridSize - 1), std::min(rows.last, kGridSize - 1)};
  }
  int shift = 0;
  for (; columns.size() * rows.size() > kMaxSquares; ++shift) {
    columns = columns.Coarser();
    rows = rows.Coarser();
  }
  for (int64_t column = columns.first; column <= columns.last; ++column) {
    for (int64_t row = rows.first; row <= rows.last; ++row) {
      const uint64_t square = InterleaveCell(column & ((kGridSize >> shift) - 1), row);
      squares.push_back({square << 2 * shift, (square + 1) << 2 * shift});
    }
  }

  std::ranges::sort(squares, {}, &ScoreSpan::first);
  size_t last = 0;
  for (const ScoreSpan square : squares) {
    if (square.first > squares[last].end) squares[++last].first = square.first;
    squares[last].end = square.end;
  }
  squares.resize(last + 1);
  return squares;
}

void GeoArea::Search(const SortedSet& set, FunctionRef<bool(ScoredMember, double)> visit) const {
  const auto rank_of = [&set](uint64_t score) {
    return set.CountBefore(ScoreCut{static_cast<double>(score), false});
  };
  const auto offer = [&](ScoredMember member) {
    const auto distance = DistanceIfInside(GeoPoint::FromScore(member.score));
    return !distance || visit(member, *distance);
  };
  for (const ScoreSpan span : Cover()) {
    const size_t first = rank_of(span.first);
    if (!set.WalkWhile(first, rank_of(span.end) - first, offer)) return;
  }
}

}  // namespace keybell
