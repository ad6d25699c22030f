#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "types/bloom_layer.h"
#include "types/value.h"

namespace keybell {

// All that describes a filter, apart from its bits.
struct BloomPlan {
  // Each layer halves the error rate, which a double allows about this often.
  static constexpr size_t kMaxLayers = 1075;

  struct Layer {
    BloomLayer::Shape shape;
    uint64_t items = 0;
  };

  // For an empty filter. There is none if the rate is too small to work with.
  static std::optional<BloomPlan> For(double error_rate, uint64_t capacity, uint32_t expansion,
                                      bool scaling);
  // Whether a filter can safely follow this plan, which may come from outside.
  bool valid() const;
  size_t bytes() const;

  std::vector<Layer> layers;
  uint32_t expansion = 0;
  bool scaling = true;
};

// A chain of layers. Items go into the last, and a scaling filter gets another when that is full.
// The caller decides whether there is memory for it.
class BloomFilter final : public Object {
 public:
  enum class Outcome : uint8_t { kAdded, kPresent, kFull };

  // With all bits clear, or null if the system refuses the memory. The plan must be valid.
  static std::unique_ptr<BloomFilter> Make(const BloomPlan& plan);

  // Without layers, of which it needs one.
  BloomFilter(uint32_t expansion, bool scaling) : expansion_(expansion), scaling_(scaling) {}

  BloomPlan plan() const;
  size_t layer_count() const { return layers_.size(); }
  bool scaling() const { return scaling_; }
  uint32_t expansion() const { return expansion_; }
  uint64_t items() const;
  uint64_t capacity() const;

  bool Contains(BloomHash hash) const;
  Outcome Add(BloomHash hash);
  void Prefetch(BloomHash hash) const;

  // Empty if a scaling filter can have no further layer.
  std::optional<BloomLayer::Shape> NextShape() const;
  // False if the system refuses the memory.
  bool AddLayer(const BloomLayer::Shape& shape, uint64_t items = 0);
  void AddLayer(BloomLayer layer);

  // With the layers' bytes counted in a row: those from `offset` to the end of its layer, if any.
  std::span<const char> BytesFrom(uint64_t offset) const { return Locate(offset); }
  std::span<char> BytesFrom(uint64_t offset) { return Locate(offset); }

  std::unique_ptr<Object> Clone() const override;
  size_t memory() const override {
    return sizeof(*this) + layers_.capacity() * sizeof(BloomLayer) + bytes_;
  }
  std::string_view encoding() const override { return "raw"; }
  bool Prefetch(std::string_view element, int step, uint64_t& memo) const override;
  bool Compact(Compactor& compactor, CompactionCursor& /*cursor*/) override {
    for (BloomLayer& layer : layers_) layer.Compact(compactor);
    return false;
  }

 private:
  std::span<char> Locate(uint64_t offset) const;

  std::vector<BloomLayer> layers_;
  size_t bytes_ = 0;
  uint32_t expansion_;
  bool scaling_;
};

// A key's filter, which is always boxed.
class Bloom {
 public:
  static constexpr Type kType = Type::kBloom;

  Bloom() = default;
  explicit Bloom(Value value) : value_(value) {}
  const Value& value() const { return value_; }

  const BloomFilter& filter() const { return value_.object<BloomFilter>(); }
  BloomFilter& filter() { return value_.object<BloomFilter>(); }
  void Assign(std::unique_ptr<BloomFilter> filter) { value_.Box(std::move(filter)); }

 private:
  Value value_;
};

}  // namespace keybell
