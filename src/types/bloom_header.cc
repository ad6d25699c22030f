#include "types/bloom_header.h"

namespace keybell {
namespace {

struct [[gnu::packed]] ChainRecord {
  uint64_t items;
  uint32_t layers;
  uint32_t options;
  uint32_t expansion;
};

struct [[gnu::packed]] LayerRecord {
  uint64_t bytes;
  uint64_t bits;
  uint64_t items;
  double error_rate;
  double bits_per_item;
  uint32_t probes;
  uint64_t capacity;
  uint8_t exponent;
};

// Sizes that are not rounded to a power of two, and 64-bit hashes. Filters without these options
// place their bits otherwise.
constexpr uint32_t kRequiredOptions = 1 | 4;
constexpr uint32_t kNonScaling = 8;

}  // namespace

uint32_t BloomOptionBits(bool scaling) { return kRequiredOptions | (scaling ? 0 : kNonScaling); }

std::string WriteBloomHeader(const BloomPlan& plan) {
  std::string bytes(sizeof(ChainRecord) + plan.layers.size() * sizeof(LayerRecord), '\0');
  char* to = bytes.data() + sizeof(ChainRecord);
  uint64_t all_items = 0;
  for (const auto& [shape, items] : plan.layers) {
    Store(to, LayerRecord{shape.bytes(), shape.bits, items, shape.error_rate, shape.bits_per_item,
                          shape.probes, shape.capacity, 0});
    to += sizeof(LayerRecord);
    all_items += items;
  }
  Store(bytes.data(), ChainRecord{all_items, static_cast<uint32_t>(plan.layers.size()),
                                  BloomOptionBits(plan.scaling), plan.expansion});
  return bytes;
}

std::optional<BloomPlan> ReadBloomHeader(std::string_view bytes) {
  if (bytes.size() < sizeof(ChainRecord)) return std::nullopt;
  const auto chain = Load<ChainRecord>(bytes.data());
  bytes.remove_prefix(sizeof(ChainRecord));
  if (chain.layers > BloomPlan::kMaxLayers || bytes.size() != chain.layers * sizeof(LayerRecord) ||
      (chain.options & ~kNonScaling) != kRequiredOptions) {
    return std::nullopt;
  }

  BloomPlan plan{.expansion = chain.expansion, .scaling = (chain.options & kNonScaling) == 0};
  uint64_t all_items = 0;
  for (; !bytes.empty(); bytes.remove_prefix(sizeof(LayerRecord))) {
    const auto layer = Load<LayerRecord>(bytes.data());
    if (layer.bytes != layer.bits / 8 || layer.exponent != 0) return std::nullopt;
    plan.layers.push_back(
        {{layer.bits, layer.probes, layer.capacity, layer.error_rate, layer.bits_per_item},
         layer.items});
    all_items += layer.items;
  }
  if (!plan.valid() || all_items != chain.items) return std::nullopt;
  return plan;
}

}  // namespace keybell
