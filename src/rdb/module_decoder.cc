#include <string>

#include "rdb/decoders.h"
#include "types/bloom.h"
#include "types/bloom_header.h"

namespace keybell {
namespace {

constexpr std::string_view kDamagedFilter = "a Bloom filter is damaged";

std::string NameOfModuleType(uint64_t type) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string name;
  for (int shift = 58; shift >= kModuleVersionBits; shift -= 6)
    name += kLetters[type >> shift & 63];
  return name;
}

void ExpectPart(RdbInput& in, ModulePart part) {
  in.Require(in.Length() == static_cast<uint64_t>(part), kDamagedFilter);
}

uint64_t ReadUnsignedPart(RdbInput& in, uint64_t max = UINT64_MAX) {
  ExpectPart(in, ModulePart::kUnsigned);
  const uint64_t number = in.Length();
  return in.Require(number <= max, kDamagedFilter) ? number : 0;
}

double ReadDoublePart(RdbInput& in) {
  ExpectPart(in, ModulePart::kDouble);
  return in.Fixed<double>();
}

BloomLayer::Shape ReadShape(RdbInput& in) {
  BloomLayer::Shape shape;
  shape.capacity = ReadUnsignedPart(in);
  shape.error_rate = ReadDoublePart(in);
  shape.probes = ReadUnsignedPart(in, BloomLayer::kMaxProbes);
  shape.bits_per_item = ReadDoublePart(in);
  shape.bits = ReadUnsignedPart(in);
  ReadUnsignedPart(in, 0);  // the exponent, were the size a power of two
  in.Require(shape.valid(), kDamagedFilter);
  return shape;
}

// A layer's bits come before its count of items, and nothing is allocated until they are there.
void ReadLayer(RdbInput& in, BloomFilter& filter) {
  const BloomLayer::Shape shape = ReadShape(in);
  ExpectPart(in, ModulePart::kString);
  // LZF can make a short string a little longer.
  const std::string_view bits = in.String(shape.bytes() + kKiB);
  if (!in.Require(bits.size() == shape.bytes(), kDamagedFilter)) return;
  std::optional<BloomLayer> layer = BloomLayer::Make(shape);
  if (!layer) return in.Refuse("there is no memory for a Bloom filter");
  CopyTo(layer->bytes().data(), bits);
  layer->set_items(ReadUnsignedPart(in, BloomLayer::kMaxBits));
  filter.AddLayer(*std::move(layer));
}

std::unique_ptr<BloomFilter> ReadFilter(RdbInput& in) {
  const uint64_t items = ReadUnsignedPart(in);
  const uint64_t layers = ReadUnsignedPart(in, BloomPlan::kMaxLayers);
  const uint64_t options = ReadUnsignedPart(in);
  const uint32_t expansion = ReadUnsignedPart(in, UINT32_MAX);
  if (options != BloomOptionBits(true) && options != BloomOptionBits(false)) {
    in.Refuse("Keybell cannot hold a Bloom filter that places its bits as early RedisBloom did");
  }
  auto filter = std::make_unique<BloomFilter>(expansion, options == BloomOptionBits(true));
  while (filter->layer_count() < layers && in.ok()) ReadLayer(in, *filter);
  ExpectPart(in, ModulePart::kEnd);
  in.Require(filter->plan().valid() && filter->items() == items, kDamagedFilter);
  return filter;
}

}  // namespace

OwnedValue DecodeModuleValue(RdbInput& in) {
  OwnedValue value(Type::kBloom);
  if (const uint64_t type = in.Length(); type == kBloomModuleType) {
    Bloom(value.value()).Assign(ReadFilter(in));
  } else {
    in.Refuse(fmt::format("Keybell cannot hold a value of the module type {}, version {}",
                          NameOfModuleType(type), type % (1 << kModuleVersionBits)));
  }
  return value;
}

void SkipModuleParts(RdbInput& in) {
  while (in.ok()) {
    switch (static_cast<ModulePart>(in.Byte())) {
      case ModulePart::kEnd:
        return;
      case ModulePart::kSigned:
      case ModulePart::kUnsigned:
        in.Length();
        break;
      case ModulePart::kFloat:
        in.Raw(sizeof(float));
        break;
      case ModulePart::kDouble:
        in.Raw(sizeof(double));
        break;
      case ModulePart::kString:
        in.String();
        break;
      default:
        in.Fail("a module's data is damaged");
    }
  }
}

void SkipKeyMetadata(RdbInput& in) {
  for (size_t left = in.Count(); left > 0 && in.ok(); --left) {
    in.Fixed<uint32_t>();  // its class
    SkipModuleParts(in);
  }
}

}  // namespace keybell
