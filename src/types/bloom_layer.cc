#include "types/bloom_layer.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace keybell {

std::optional<BloomLayer::Shape> BloomLayer::Shape::For(double error_rate, double capacity) {
  // To 15 digits, as in RedisBloom: the exact values would round some shapes the other way.
  constexpr double kLn2 = 0.693147180559945;
  constexpr double kLn2Squared = 0.480453013918201;

  if (error_rate <= 0) return std::nullopt;
  const double bits_per_item = -std::log(error_rate) / kLn2Squared;
  const double bits = capacity * bits_per_item;
  if (bits > kMaxBits) return std::nullopt;
  const Shape shape{.bits = (std::max<uint64_t>(static_cast<uint64_t>(bits), 1) + 63) / 64 * 64,
                    .probes = static_cast<uint32_t>(std::ceil(kLn2 * bits_per_item)),
                    .capacity = static_cast<uint64_t>(capacity),
                    .error_rate = error_rate,
                    .bits_per_item = bits_per_item};
  return shape.valid() ? std::optional(shape) : std::nullopt;
}

bool BloomLayer::Shape::valid() const {
  return bits > 0 && bits <= kMaxBits && bits % 8 == 0 && probes > 0 && probes <= kMaxProbes &&
         capacity > 0 && capacity <= kMaxBits && error_rate > 0 && error_rate < 1 &&
         bits_per_item > 0 && std::isfinite(bits_per_item);
}

std::optional<BloomLayer> BloomLayer::Make(const Shape& shape, uint64_t items) {
  void* bytes = std::calloc(shape.bytes(), 1);
  if (bytes == nullptr) return std::nullopt;
  return BloomLayer(static_cast<char*>(bytes), shape, items);
}

}  // namespace keybell
