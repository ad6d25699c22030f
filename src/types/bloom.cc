#include "types/bloom.h"

#include <algorithm>

#include "base/memory.h"

namespace keybell {

// With each layer at half the rate of the last, all of them together stay under the rate asked for.
constexpr double kTightening = 0.5;

std::optional<BloomPlan> BloomPlan::For(double error_rate, uint64_t capacity, uint32_t expansion,
                                        bool scaling) {
  constexpr double kLoosestRate = 0.25;
  error_rate = std::min(error_rate, kLoosestRate) * (scaling ? kTightening : 1);
  const auto shape = BloomLayer::Shape::For(error_rate, static_cast<double>(capacity));
  if (!shape) return std::nullopt;
  return BloomPlan{{{*shape}}, expansion, scaling};
}

bool BloomPlan::valid() const {
  const auto sound = [](const Layer& layer) {
    return layer.shape.valid() && layer.items <= BloomLayer::kMaxBits;
  };
  return !layers.empty() && layers.size() <= kMaxLayers && std::ranges::all_of(layers, sound) &&
         (!scaling || expansion > 0);
}

size_t BloomPlan::bytes() const {
  size_t sum = 0;
  for (const Layer& layer : layers) sum += layer.shape.bytes();
  return sum;
}

std::unique_ptr<BloomFilter> BloomFilter::Make(const BloomPlan& plan) {
  auto filter = std::make_unique<BloomFilter>(plan.expansion, plan.scaling);
  for (const auto& [shape, items] : plan.layers) {
    if (!filter->AddLayer(shape, items)) return nullptr;
  }
  return filter;
}

BloomPlan BloomFilter::plan() const {
  BloomPlan plan{.expansion = expansion_, .scaling = scaling_};
  for (const BloomLayer& layer : layers_) plan.layers.push_back({layer.shape(), layer.items()});
  return plan;
}

uint64_t BloomFilter::items() const {
  uint64_t sum = 0;
  for (const BloomLayer& layer : layers_) sum += layer.items();
  return sum;
}

uint64_t BloomFilter::capacity() const {
  uint64_t sum = 0;
  for (const BloomLayer& layer : layers_) sum += layer.shape().capacity;
  return sum;
}

bool BloomFilter::Contains(BloomHash hash) const {
  // The later layers hold most of the items.
  return std::any_of(layers_.rbegin(), layers_.rend(),
                     [hash](const BloomLayer& layer) { return layer.Contains(hash); });
}

BloomFilter::Outcome BloomFilter::Add(BloomHash hash) {
  if (Contains(hash)) return Outcome::kPresent;
  if (layers_.back().full()) return Outcome::kFull;
  layers_.back().Add(hash);
  return Outcome::kAdded;
}

std::optional<BloomLayer::Shape> BloomFilter::NextShape() const {
  if (layers_.size() == BloomPlan::kMaxLayers) return std::nullopt;
  const BloomLayer::Shape& last = layers_.back().shape();
  return BloomLayer::Shape::For(last.error_rate * kTightening,
                                static_cast<double>(last.capacity) * expansion_);
}

bool BloomFilter::AddLayer(const BloomLayer::Shape& shape, uint64_t items) {
  std::optional<BloomLayer> layer = BloomLayer::Make(shape, items);
  if (!layer) return false;
  AddLayer(*std::move(layer));
  return true;
}

void BloomFilter::AddLayer(BloomLayer layer) {
  bytes_ += SizeClassOf(layer.shape().bytes());
  layers_.push_back(std::move(layer));
}

std::span<char> BloomFilter::Locate(uint64_t offset) const {
  for (const BloomLayer& layer : layers_) {
    if (offset < layer.bytes().size()) return layer.bytes().subspan(offset);
    offset -= layer.bytes().size();
  }
  return {};
}

std::unique_ptr<Object> BloomFilter::Clone() const {
  std::unique_ptr<BloomFilter> copy = Make(plan());
  KB_CHECK(copy != nullptr && "out of memory");
  for (size_t i = 0; i < layers_.size(); ++i) {
    std::ranges::copy(layers_[i].bytes(), copy->layers_[i].bytes().begin());
  }
  return copy;
}

void BloomFilter::Prefetch(BloomHash hash) const {
  // The last layer may get all its bits set. In the others, half of the bits are clear, so the
  // search for an item that they lack ends after two probes on average.
  constexpr uint32_t kProbesOfLast = 24;
  constexpr uint32_t kProbesOfEarlier = 3;
  constexpr size_t kLayers = 5;
  for (size_t back = 0; back < std::min(layers_.size(), kLayers); ++back) {
    layers_[layers_.size() - 1 - back].Prefetch(hash, back == 0 ? kProbesOfLast : kProbesOfEarlier);
  }
}

bool BloomFilter::Prefetch(std::string_view element, int step, uint64_t& /*memo*/) const {
  if (step == 0) {
    keybell::Prefetch(&layers_.back());
    return true;
  }
  Prefetch(BloomHash::Of(element));
  return false;
}

}  // namespace keybell
