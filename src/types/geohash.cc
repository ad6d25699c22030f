#include "types/geohash.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace keybell {
namespace {

constexpr double kCells = 1 << kGeoGridBits;

// Entry i keeps alternate runs of 2^i bits.
constexpr uint64_t kRunMasks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                  0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

uint64_t ToEvenBits(uint64_t bits) {
  for (int i = 4; i >= 0; --i) bits = (bits | bits << (1 << i)) & kRunMasks[i];
  return bits;
}

uint32_t FromEvenBits(uint64_t bits) {
  bits &= kRunMasks[0];
  for (int i = 0; i < 5; ++i) bits = (bits | bits >> (1 << i)) & kRunMasks[i + 1];
  return bits;
}

// These two round at the same steps as Redis, so that scores and positions agree to the last bit.
uint32_t CellOf(double degrees, double limit) {
  return static_cast<uint32_t>((degrees + limit) / (2 * limit) * kCells);
}

double MiddleOf(uint32_t cell, double limit) {
  const auto edge = [limit](uint32_t index) { return index / kCells * (2 * limit) - limit; };
  return std::clamp((edge(cell) + edge(cell + 1)) / 2, -limit, limit);
}

}  // namespace

uint32_t GeoColumnOf(double longitude) { return CellOf(longitude, GeoPoint::kMaxLongitude); }

uint32_t GeoRowOf(double latitude) { return CellOf(latitude, GeoPoint::kMaxLatitude); }

uint64_t InterleaveCell(uint32_t column, uint32_t row) {
  return ToEvenBits(column) << 1 | ToEvenBits(row);
}

uint64_t GeohashBits(double score) {
  if (score >= 0x1p64 || score < -0x1p63) return 0;
  return score < 0 ? static_cast<uint64_t>(static_cast<int64_t>(score))
                   : static_cast<uint64_t>(score);
}

GeoPoint GeoPoint::FromScore(double score) {
  const uint64_t bits = GeohashBits(score);
  return {MiddleOf(FromEvenBits(bits >> 1), kMaxLongitude),
          MiddleOf(FromEvenBits(bits), kMaxLatitude)};
}

bool GeoPoint::valid() const {
  return std::fabs(longitude) <= kMaxLongitude && std::fabs(latitude) <= kMaxLatitude;
}

double GeoPoint::score() const {
  return static_cast<double>(InterleaveCell(GeoColumnOf(longitude), GeoRowOf(latitude)));
}

std::array<char, 11> GeoPoint::geohash() const {
  constexpr std::string_view kDigits = "0123456789bcdefghjkmnpqrstuvwxyz";
  const uint64_t bits = InterleaveCell(GeoColumnOf(longitude), CellOf(latitude, 90));
  std::array<char, 11> text;
  for (int i = 0; i < 10; ++i) text[i] = kDigits[(bits >> (2 * kGeoGridBits - 5 * (i + 1))) % 32];
  text[10] = '0';  // too few bits are left for a digit
  return text;
}

}  // namespace keybell
