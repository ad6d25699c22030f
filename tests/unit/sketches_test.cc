// Bitmaps, bit fields, HyperLogLogs and Bloom filters against plain models, on seeded input.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/memory.h"
#include "base/random.h"
#include "types/bit_field.h"
#include "types/bitmap.h"
#include "types/bloom.h"
#include "types/hyperloglog.h"

namespace keybell {
namespace {

// Noise, or long stretches of one bit with a few exceptions.
std::string RandomBytes(Random& random, size_t size) {
  std::string bytes(size, random.Below(2) == 0 ? '\0' : '\xff');
  for (size_t left = random.Below(2) == 0 ? size : std::min<size_t>(size, 2); left > 0; --left) {
    bytes[random.Below(size)] = static_cast<char>(random.Next());
  }
  return bytes;
}

TEST(Bitmap, CountsAndFindsAsABitAtATimeWould) {
  Random random(1);
  for (int round = 0; round < 600; ++round) {
    const std::string bytes = RandomBytes(random, 1 + random.Below(round % 2 == 0 ? 12 : 2500));
    const uint64_t last = random.Below(bytes.size() * 8);
    const BitRange range{random.Below(last + 1), last};
    uint64_t ones = 0;
    std::optional<uint64_t> first[2];
    for (uint64_t at = range.first; at <= range.last; ++at) {
      const bool bit = BitAt(bytes, at);
      ones += bit;
      if (!first[bit]) first[bit] = at;
    }
    ASSERT_EQ(CountBits(bytes, range), ones);
    ASSERT_EQ(FindBit(bytes, range, false), first[0]);
    ASSERT_EQ(FindBit(bytes, range, true), first[1]);
  }
}

bool Combined(BitOperator op, bool first, size_t others_set, size_t others) {
  switch (op) {
    case BitOperator::kAnd:
      return first && others_set == others;
    case BitOperator::kOr:
      return first || others_set > 0;
    case BitOperator::kXor:
      return (first + others_set) % 2 == 1;
    case BitOperator::kNot:
      return !first;
    case BitOperator::kOnlyFirst:
      return first && others_set == 0;
    case BitOperator::kOnlyOthers:
      return !first && others_set > 0;
    case BitOperator::kFirstAndOthers:
      return first && others_set > 0;
    case BitOperator::kExactlyOne:
      return first + others_set == 1;
  }
  return false;
}

TEST(Bitmap, CombinesSourcesOfAnyLengths) {
  Random random(2);
  for (int round = 0; round < 96; ++round) {
    const auto op = static_cast<BitOperator>(round % 8);
    std::vector<std::string> strings(op == BitOperator::kNot ? 1 : 1 + random.Below(4));
    size_t size = 0;
    for (std::string& string : strings) {
      string = RandomBytes(random, random.Below(random.Below(2) == 0 ? 70 : 9000));
      size = std::max(size, string.size());
    }
    const std::vector<std::string_view> sources(strings.begin(), strings.end());
    std::string result(size, 'x');
    CombineBits(op, sources, result);

    for (uint64_t at = 0; at < size * 8; at += 3) {
      size_t set = 0;
      for (size_t i = 1; i < sources.size(); ++i) set += BitAt(sources[i], at);
      ASSERT_EQ(BitAt(result, at), Combined(op, BitAt(sources[0], at), set, sources.size() - 1))
          << "round " << round << ", bit " << at;
    }
  }
}

TEST(BitField, WritesOnlyItsOwnBitsAndReadsThemBack) {
  Random random(3);
  for (int round = 0; round < 3000; ++round) {
    const bool is_signed = round % 2 == 0;
    const BitField field{random.Below(24), static_cast<int>(1 + random.Below(63 + is_signed)),
                         is_signed};
    const int64_t value = *field.Fit(random.Next(), Overflow::kWrap);
    std::string bytes = RandomBytes(random, field.end());
    std::string model = bytes;
    for (int i = 0; i < field.width; ++i) {
      const bool bit = ((value >> (field.width - 1 - i)) & 1) != 0;
      if (BitAt(model, field.offset + i) != bit) FlipBit(model, field.offset + i);
    }
    field.Write(bytes, value);
    ASSERT_EQ(bytes, model);
    ASSERT_EQ(field.Read(bytes), value);
  }
}

TEST(String, ReplacesPartsInBothForms) {
  Random random(4);
  OwnedValue owned(Type::kString);
  String string(owned.value());
  std::string model;
  for (int round = 0; round < 2000; ++round) {
    const size_t offset = random.Below(model.size() + 1);
    const size_t removed = random.Below(std::min<size_t>(model.size() - offset, 8) + 1);
    const std::string bytes = RandomBytes(random, random.Below(12));
    string.Replace(offset, removed, bytes);
    ASSERT_EQ(string.view(), model.replace(offset, removed, bytes));
  }
  EXPECT_TRUE(string.value().boxed());
}

struct Sketch {
  Sketch() { hll.Clear(); }
  explicit Sketch(std::string_view bytes) {
    String(owned.value()).Assign(bytes);
    hll = HyperLogLog(owned.value());
  }

  std::string_view bytes() { return String(owned.value()).view(); }
  HyperLogLog::Registers registers() const {
    HyperLogLog::Registers all = {};
    EXPECT_TRUE(hll.MergeInto(all));
    return all;
  }

  OwnedValue owned{Type::kString};
  HyperLogLog hll{owned.value()};
};

TEST(HyperLogLog, SparseAndDenseAgreeAcrossTheChange) {
  Sketch dense;
  Sketch changing;
  for (int i = 0; i < 6000; ++i) {
    const std::string element = std::to_string(i % 5000);
    ASSERT_EQ(changing.hll.Add(element, 5000), dense.hll.Add(element, 0));
    if (i % 500 != 0) continue;
    ASSERT_EQ(changing.registers(), dense.registers());
    ASSERT_EQ(changing.hll.Count(), dense.hll.Count());
    ASSERT_TRUE(i > 2000 || !changing.hll.dense());
  }
  EXPECT_EQ(changing.bytes(), dense.bytes());
}

TEST(HyperLogLog, TakesOnAnyRegisters) {
  Random random(5);
  for (int round = 0; round < 40; ++round) {
    HyperLogLog::Registers model = {};
    Sketch sketch;
    for (int step = 0; step < 3; ++step) {
      const uint64_t highest = round % 4 == 0 ? 63 : 1 + random.Below(32);
      const size_t reach = round % 2 == 0 ? model.size() : 200;
      for (uint64_t left = random.Below(600); left > 0; --left) {
        uint8_t& value = model[model.size() - 1 - random.Below(reach)];
        value = std::max<uint8_t>(value, 1 + random.Below(highest));
      }
      sketch.hll.RaiseTo(model, false, 2000);
      ASSERT_EQ(sketch.registers(), model);
    }
  }
}

TEST(HyperLogLog, CountsWithinThreeStandardErrors) {
  Sketch sketch;
  int added = 0;
  for (const int count : {0, 1, 100, 10'000, 50'000, 300'000}) {
    while (added < count) sketch.hll.Add(std::to_string(added++), 3000);
    EXPECT_NEAR(*sketch.hll.Count(), count, count * 3 * 0.0081);
  }
}

// The sanitizers hold this to its word.
TEST(HyperLogLog, StaysInsideAStringThatIsDamaged) {
  Random random(6);
  int corrupt = 0;
  for (int round = 0; round < 400; ++round) {
    Sketch sound;
    for (uint64_t left = random.Below(300); left > 0; --left) {
      sound.hll.Add(std::to_string(random.Next()), round % 10 == 0 ? 0 : 3000);
    }
    std::string bytes(sound.bytes());
    const size_t at = 16 + random.Below(bytes.size() - 16);
    const size_t removed = random.Below(bytes.size() - at + 1);
    bytes.replace(at, removed, RandomBytes(random, sound.hll.dense() ? removed : random.Below(40)));

    Sketch damaged(bytes);
    ASSERT_TRUE(damaged.hll.well_formed());
    HyperLogLog::Registers registers = {};
    const bool whole = damaged.hll.MergeInto(registers);
    corrupt += !whole;
    for (int i = 0; i < 20; ++i) damaged.hll.Add(std::to_string(i), random.Below(600));
    ASSERT_GE(damaged.hll.Count().value_or(0), 0);
    ASSERT_TRUE(!whole || damaged.hll.Count());
  }
  EXPECT_GT(corrupt, 200);
}

TEST(BloomLayer, SetsTheBitsThatTheFormatNames) {
  Random random(7);
  for (int round = 0; round < 200; ++round) {
    const auto capacity = static_cast<double>(1 + random.Below(3000));
    BloomLayer layer = *BloomLayer::Make(*BloomLayer::Shape::For(0.001, capacity));
    std::string model(layer.bytes().size(), '\0');
    for (int item = 0; item < 20; ++item) {
      const BloomHash hash{item == 0 ? UINT64_MAX : random.Next(), random.Next()};
      layer.Add(hash);
      for (uint64_t i = 0; i < layer.shape().probes; ++i) {
        const uint64_t bit = (hash.start + i * hash.step) % layer.shape().bits;
        model[bit / 8] = static_cast<char>(model[bit / 8] | 1 << (bit % 8));
      }
    }
    ASSERT_TRUE(std::ranges::equal(layer.bytes(), model));
  }
}

TEST(BloomFilter, ACloneHasEveryItemAndAccountsForEveryLayer) {
  const std::unique_ptr<BloomFilter> made = BloomFilter::Make(*BloomPlan::For(0.01, 100, 2, true));
  BloomFilter& filter = *made;
  const auto hash = [](int number) { return BloomHash::Of(std::to_string(number)); };
  for (int i = 0; i < 20'000; ++i) {
    while (filter.Add(hash(i)) == BloomFilter::Outcome::kFull) {
      ASSERT_TRUE(filter.AddLayer(*filter.NextShape()));
    }
  }
  const std::unique_ptr<Object> object = filter.Clone();
  const auto& clone = static_cast<const BloomFilter&>(*object);
  for (int i = 0; i < 20'000; ++i) ASSERT_TRUE(clone.Contains(hash(i)));
  EXPECT_EQ(clone.items(), filter.items());
  EXPECT_EQ(clone.layer_count(), 8U);
  const BloomPlan plan = filter.plan();
  size_t allocated = 0;
  for (const auto& layer : plan.layers) allocated += SizeClassOf(layer.shape.bytes());
  EXPECT_GT(clone.memory(), allocated);
  EXPECT_LT(clone.memory(), allocated + kKiB);
}

}  // namespace
}  // namespace keybell
