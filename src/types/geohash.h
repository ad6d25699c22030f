#pragma once

#include <array>
#include <cstdint>

namespace keybell {

// A place on Earth, in degrees. As a member of a sorted set it has a geohash for its score: the
// interleaved column and row of its cell, in a grid of 2^26 by 2^26.
struct GeoPoint {
  static constexpr double kMaxLongitude = 180;
  static constexpr double kMaxLatitude = 85.05112878;  // where web maps end

  // The middle of the cell. Any score gives some valid point.
  static GeoPoint FromScore(double score);

  bool valid() const;
  double score() const;
  // The usual text form, whose grid reaches the poles.
  std::array<char, 11> geohash() const;

  double longitude;
  double latitude;
};

inline constexpr int kGeoGridBits = 26;

// The 180th meridian and the northern limit lie one past the last column and row.
uint32_t GeoColumnOf(double longitude);
uint32_t GeoRowOf(double latitude);
uint64_t InterleaveCell(uint32_t column, uint32_t row);
// The whole part of a score, as the bits of a geohash.
uint64_t GeohashBits(double score);

}  // namespace keybell
