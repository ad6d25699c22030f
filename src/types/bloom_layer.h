#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/compactor.h"
#include "base/memory.h"
#include "base/murmur.h"

namespace keybell {

// An item, as the two numbers from which its probes follow.
struct BloomHash {
  static BloomHash Of(std::string_view item) {
    const uint64_t first = MurmurHash64A(item, 0xc6a4a7935bd1e995);
    return {first, MurmurHash64A(item, first)};
  }

  uint64_t start;
  uint64_t step;
};

// One plain Bloom filter, bit for bit as RedisBloom has it.
class BloomLayer {
 public:
  // What the smallest rate that a double can hold calls for.
  static constexpr uint32_t kMaxProbes = 1075;
  static constexpr uint64_t kMaxBits = uint64_t{1} << 48;

  struct Shape {
    // Empty if no layer can have that rate and capacity.
    static std::optional<Shape> For(double error_rate, double capacity);
    // Whether a layer can safely have this shape, which may come from outside.
    bool valid() const;
    size_t bytes() const { return bits / 8; }

    uint64_t bits = 0;
    uint32_t probes = 0;
    uint64_t capacity = 0;
    double error_rate = 0;
    double bits_per_item = 0;
  };

  // With all bits clear, or none if the system refuses the memory. The shape must be valid.
  static std::optional<BloomLayer> Make(const Shape& shape, uint64_t items = 0);

  const Shape& shape() const { return shape_; }
  uint64_t items() const { return items_; }
  void set_items(uint64_t items) { items_ = items; }
  bool full() const { return items_ >= shape_.capacity; }
  std::span<char> bytes() const { return {bytes_.get(), shape_.bytes()}; }

  bool Contains(BloomHash hash) const {
    for (uint32_t i = 0; i < shape_.probes; ++i) {
      const uint64_t bit = Probe(hash, i);
      if ((bytes()[bit / 8] & (1 << (bit % 8))) == 0) return false;
    }
    return true;
  }
  void Add(BloomHash hash) {
    for (uint32_t i = 0; i < shape_.probes; ++i) {
      const uint64_t bit = Probe(hash, i);
      char& byte = bytes()[bit / 8];
      byte = static_cast<char>(byte | 1 << (bit % 8));
    }
    ++items_;
  }
  void Prefetch(BloomHash hash, uint32_t max_probes) const {
    for (uint32_t i = 0; i < shape_.probes && i < max_probes; ++i) {
      keybell::Prefetch(&bytes()[Probe(hash, i) / 8]);
    }
  }
  void Compact(Compactor& compactor) { bytes_.reset(compactor.Move(bytes_.release())); }

 private:
  BloomLayer(char* bytes, const Shape& shape, uint64_t items)
      : bytes_(bytes), reciprocal_(UINT64_MAX / shape.bits), items_(items), shape_(shape) {}

  // The remainder comes from a multiplication, whose quotient is at most one too small.
  uint64_t Probe(BloomHash hash, uint32_t index) const {
    const uint64_t number = hash.start + index * hash.step;
    const auto quotient = static_cast<uint64_t>((__uint128_t{number} * reciprocal_) >> 64);
    const uint64_t rest = number - quotient * shape_.bits;
    return rest >= shape_.bits ? rest - shape_.bits : rest;
  }

  std::unique_ptr<char, FreeBlock> bytes_;
  uint64_t reciprocal_;
  uint64_t items_;
  Shape shape_;
};

}  // namespace keybell
