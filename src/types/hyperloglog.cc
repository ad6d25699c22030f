#include "types/hyperloglog.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/murmur.h"
#include "base/wide.h"

namespace keybell {
namespace {

using namespace std::string_view_literals;

constexpr size_t kRegisterCount = HyperLogLog::kRegisterCount;
constexpr int kIndexBits = std::countr_zero(kRegisterCount);
constexpr int kRankBits = 64 - kIndexBits;
constexpr uint64_t kSeed = 0xadc83b19;

constexpr std::string_view kMagic = "HYLL";
constexpr size_t kFormOffset = 4;
constexpr char kDense = 0;
constexpr char kSparse = 1;
constexpr size_t kCountOffset = 8;
constexpr size_t kHeaderSize = 16;
constexpr size_t kDenseSize = kHeaderSize + kRegisterCount * 6 / 8;
constexpr std::string_view kEmpty = "HYLL\1\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff"sv;

// All that the estimator needs to know of the registers.
struct Summary {
  void Add(uint8_t value, uint32_t count) {
    empty += value == 0 ? count : 0;
    full += value == kRankBits + 1 ? count : 0;
    weight += (kWeightOfEmpty >> value) * count;
  }

  static constexpr uint64_t kWeightOfEmpty = uint64_t{1} << kRankBits;

  uint16_t empty = 0;
  uint16_t full = 0;
  // A register weighs half as much for each step of its value. This wraps if all are empty.
  uint64_t weight = 0;
};

KB_WIDE Summary Summarize(const HyperLogLog::Registers& registers) {
  constexpr size_t kStretch = 256;
  Summary summary{};  // clang emits no constructor that only a cloned function calls
  Vector weights = {};
  for (size_t start = 0; start < kRegisterCount; start += kStretch) {
    const uint8_t* const stretch = &registers[start];
    Vector any = {};
    for (size_t i = 0; i < kStretch / kVectorSize; ++i) any |= VectorAt(&stretch[i * kVectorSize]);
    if ((any[0] | any[1] | any[2] | any[3]) == 0) {
      summary.Add(0, kStretch);
      continue;
    }
    for (size_t i = 0; i < kStretch; ++i) {
      summary.empty += stretch[i] == 0;
      summary.full += stretch[i] == kRankBits + 1;
    }
    for (size_t i = 0; i < kStretch / kVectorSize; ++i) {
#pragma GCC unroll 8
      for (int shift = 0; shift < 64; shift += 8) {
        weights += Summary::kWeightOfEmpty >> (VectorAt(&stretch[i * kVectorSize]) >> shift & 0xff);
      }
    }
  }
  summary.weight += weights[0] + weights[1] + weights[2] + weights[3];
  return summary;
}

KB_WIDE void MergeDense(std::string_view body, HyperLogLog::Registers& registers) {
  using Bytes [[gnu::vector_size(kVectorSize)]] = uint8_t;
  // Each load starts two bytes early, at worst in the header, so that none passes the end.
  const char* from = body.data() - 2;
  for (size_t i = 0; i < kRegisterCount; i += kVectorSize, from += kVectorSize / 8 * 6) {
    Vector bits = {Load<uint64_t>(from), Load<uint64_t>(from + 6), Load<uint64_t>(from + 12),
                   Load<uint64_t>(from + 18)};
    bits = (bits >> 16 & 0x0000000000ffffff) | (bits >> 8 & 0x00ffffff00000000);
    bits = (bits & 0x00000fff00000fff) | (bits & 0x00fff00000fff000) << 4;
    bits = (bits & 0x003f003f003f003f) | (bits & 0x0fc00fc00fc00fc0) << 2;

    Vector& merged = *reinterpret_cast<Vector*>(&registers[i]);
    const auto ours = reinterpret_cast<Bytes>(bits);
    const auto theirs = reinterpret_cast<Bytes>(Vector(merged));
    merged = reinterpret_cast<Vector>(ours > theirs ? ours : theirs);
  }
}

// Needs two bytes of room beyond the end.
KB_WIDE void PackDense(const HyperLogLog::Registers& registers, char* to) {
  for (size_t i = 0; i < kRegisterCount; i += kVectorSize) {
    Vector bits = *reinterpret_cast<const Vector*>(&registers[i]);
    bits = (bits & 0x003f003f003f003f) | (bits & 0x3f003f003f003f00) >> 2;
    bits = (bits & 0x00000fff00000fff) | (bits & 0x0fff00000fff0000) >> 4;
    bits = (bits & 0x0000000000ffffff) | (bits & 0x00ffffff00000000) >> 8;
#pragma GCC unroll 4
    for (int word = 0; word < 4; ++word, to += 6) Store<uint64_t>(to, bits[word]);
  }
}

// Calls `visit` with each run and its first index. False unless they cover the registers exactly.
template <typename Visit>
bool ForEachRun(std::string_view code, const Visit& visit) {
  sparse::Position position;
  while (const std::optional<sparse::Run> run = sparse::TakeRun(code, position)) {
    if (position.index > kRegisterCount) return false;
    visit(*run, position.index - run->length);
  }
  return position.index == kRegisterCount && position.offset == code.size();
}

// The estimator is algorithm 6 of Otmar Ertl, "New cardinality estimation algorithms for
// HyperLogLog sketches" (2017). Sigma corrects for registers that are empty, and Tau for full ones.
double Sigma(double x) {
  if (x == 1) return INFINITY;
  double sum = x;
  for (double weight = 1;; weight *= 2) {
    x *= x;
    const double before = std::exchange(sum, sum + x * weight);
    if (sum == before) return sum;
  }
}

double Tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5;; weight /= 2) {
    x = std::sqrt(x);
    const double before = std::exchange(sum, sum - (1 - x) * (1 - x) * weight);
    if (sum == before) return sum / 3;
  }
}

int64_t Estimate(const Summary& summary) {
  constexpr double kM = kRegisterCount;
  constexpr double kAlpha = 0.5 / std::numbers::ln2;
  const uint64_t weight = summary.weight - summary.empty * Summary::kWeightOfEmpty;
  const double sum =
      (kM * Tau(1 - summary.full / kM) + static_cast<double>(weight)) / Summary::kWeightOfEmpty +
      kM * Sigma(summary.empty / kM);
  // Only forged registers give more than an integer holds.
  const double estimate = sum > 0 ? kAlpha * kM * kM / sum : INFINITY;
  return estimate < 0x1p63 ? std::llround(estimate) : INT64_MAX;
}

}  // namespace

std::string_view HyperLogLog::body() const { return string_.view().substr(kHeaderSize); }

bool HyperLogLog::well_formed() const {
  const std::string_view text = string_.view();
  if (text.size() < kHeaderSize || !text.starts_with(kMagic)) return false;
  return dense() ? text.size() == kDenseSize : text[kFormOffset] == kSparse;
}

bool HyperLogLog::dense() const { return string_.view()[kFormOffset] == kDense; }

std::optional<int64_t> HyperLogLog::cached_count() const {
  const auto count = Load<int64_t>(string_.view().data() + kCountOffset);
  return count >= 0 ? std::optional(count) : std::nullopt;
}

void HyperLogLog::CacheCount(int64_t count) { Store(&bytes()[kCountOffset], count); }

void HyperLogLog::MarkStale() { bytes()[kHeaderSize - 1] |= '\x80'; }

std::optional<int64_t> HyperLogLog::Count() const {
  if (dense()) {
    Registers registers = {};
    MergeDense(body(), registers);
    return Count(registers);
  }
  Summary summary{};
  const auto add = [&](sparse::Run run, size_t) { summary.Add(run.value, run.length); };
  return ForEachRun(body(), add) ? std::optional(Estimate(summary)) : std::nullopt;
}

int64_t HyperLogLog::Count(const Registers& registers) { return Estimate(Summarize(registers)); }

bool HyperLogLog::MergeInto(Registers& registers) const {
  if (dense()) {
    MergeDense(body(), registers);
    return true;
  }
  return ForEachRun(body(), [&](sparse::Run run, size_t first) {
    if (run.value == 0) return;
    for (size_t i = first; i < first + run.length; ++i) {
      registers[i] = std::max(registers[i], run.value);
    }
  });
}

void HyperLogLog::Clear() { string_.Assign(kEmpty); }

HyperLogLog::Outcome HyperLogLog::Add(std::string_view element, size_t max_sparse_size) {
  const uint64_t hash = MurmurHash64A(element, kSeed);
  const auto rank = std::countr_zero(hash >> kIndexBits | uint64_t{1} << kRankBits) + 1;
  sparse::Position start;
  const Outcome outcome = Raise(hash % kRegisterCount, rank, max_sparse_size, start);
  if (outcome == Outcome::kChanged) MarkStale();
  return outcome;
}

void HyperLogLog::RaiseTo(const Registers& registers, bool make_dense, size_t max_sparse_size) {
  sparse::Position from;
  for (size_t i = 0; i < kRegisterCount && !make_dense; ++i) {
    if (i % 8 == 0 && Load<uint64_t>(&registers[i]) == 0) i += 7;
    if (registers[i] == 0) continue;
    Raise(i, registers[i], max_sparse_size, from);
    make_dense = dense();
  }
  if (make_dense || dense()) StoreDense(registers);
  MarkStale();
}

void HyperLogLog::StoreDense(const Registers& registers) {
  char packed[kDenseSize + 2];
  CopyTo(packed, string_.view().substr(0, kHeaderSize));
  packed[kFormOffset] = kDense;
  PackDense(registers, packed + kHeaderSize);
  string_.Assign({packed, kDenseSize});
}

// In a sparse string the search starts at `from`, which is moved on for a later register.
HyperLogLog::Outcome HyperLogLog::Raise(size_t index, uint8_t value, size_t max_sparse_size,
                                        sparse::Position& from) {
  if (dense()) return RaiseDense(index, value);
  if (value <= sparse::kMaxValue) {
    from = sparse::Approach(body(), from, index);
    sparse::Edit edit;
    const sparse::Finding finding = sparse::PlanRaise(body(), from, index, value, edit);
    if (finding == sparse::Finding::kMissing) return Outcome::kCorrupt;
    if (finding == sparse::Finding::kHighEnough) return Outcome::kUnchanged;
    if (edit.growth <= 0 || string_.size() + edit.growth <= max_sparse_size) {
      string_.Replace(kHeaderSize + edit.offset, edit.removed, edit.inserted());
      return Outcome::kChanged;
    }
  }
  Registers registers = {};
  if (!MergeInto(registers)) return Outcome::kCorrupt;
  registers[index] = value;
  StoreDense(registers);
  return Outcome::kChanged;
}

HyperLogLog::Outcome HyperLogLog::RaiseDense(size_t index, uint8_t value) {
  // The two bytes that end with the register's last bit.
  const size_t bit = kHeaderSize * 8 + index * 6;
  const size_t offset = (bit + 5) / 8 - 1;
  const size_t shift = bit - offset * 8;
  const unsigned pair = Load<uint16_t>(&string_.view()[offset]);
  const unsigned old_value = (pair >> shift) & 0x3f;
  if (old_value >= value) return Outcome::kUnchanged;
  Store(&bytes()[offset], static_cast<uint16_t>(pair + ((value - old_value) << shift)));
  return Outcome::kChanged;
}

}  // namespace keybell
