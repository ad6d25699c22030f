#include "rdb/encoders.h"

#include <algorithm>

#include "rdb/listpack_writer.h"
#include "types/bloom_header.h"
#include "types/packed_integers.h"

namespace keybell {
namespace {

void WritePart(RdbOutput& out, ModulePart part) { out.Length(static_cast<uint64_t>(part)); }

void WriteUnsignedPart(RdbOutput& out, uint64_t number) {
  WritePart(out, ModulePart::kUnsigned);
  out.Length(number);
}

void WriteDoublePart(RdbOutput& out, double number) {
  WritePart(out, ModulePart::kDouble);
  out.Fixed(number);
}

void WriteShape(RdbOutput& out, const BloomLayer::Shape& shape) {
  WriteUnsignedPart(out, shape.capacity);
  WriteDoublePart(out, shape.error_rate);
  WriteUnsignedPart(out, shape.probes);
  WriteDoublePart(out, shape.bits_per_item);
  WriteUnsignedPart(out, shape.bits);
  WriteUnsignedPart(out, 0);  // the exponent, were the size a power of two
}

}  // namespace

bool ListEncoder::Continue(RdbOutput& out) {
  List::Reader reader = reader_;  // which the bytes that are written cannot then alias
  do {
    out.String(reader.Next());
  } while (--left_ > 0 && out.room() > 0);
  reader_ = reader;
  return left_ == 0;
}

// Only in a listpack do integers keep the order in which they were added.
RdbType SetEncoder::type() const {
  if (set_.value().boxed()) return RdbType::kSet;
  return PackedIntegers::IsFormOf(set_.value()) ? RdbType::kSetIntset : RdbType::kSetListpack;
}

void SetEncoder::Start(RdbOutput& out) const {
  if (type() == RdbType::kSet) out.Length(set_.size());
}

bool SetEncoder::Continue(RdbOutput& out) {
  if (type() == RdbType::kSetIntset) {
    const PackedIntegers integers(set_.value());
    out.Length(2 * sizeof(uint32_t) + integers.bytes().size());
    out.Fixed(static_cast<uint32_t>(integers.width()));
    out.Fixed(static_cast<uint32_t>(integers.size()));
    out.Raw(integers.bytes());
    return true;
  }
  if (type() == RdbType::kSetListpack) {
    thread_local std::string room;
    ListpackWriter listpack(room);
    set_.ForEach([&](std::string_view member) { listpack.Add(member); });
    out.Packing(listpack.Finish());
    return true;
  }
  do {
    cursor_ = set_.Scan(cursor_, [&](std::string_view member) { out.String(member); });
  } while (cursor_ != 0 && out.room() > 0);
  return cursor_ == 0;
}

// From the last member down, which is the order that Redis loads fastest.
bool SortedSetEncoder::Continue(RdbOutput& out) {
  constexpr size_t kRun = 128;
  do {
    const size_t count = std::min(left_, kRun);
    left_ -= count;
    set_.Walk(left_, count, Direction::kDescending, [&](ScoredMember member) {
      out.String(member.name);
      out.Fixed(member.score);
    });
  } while (left_ > 0 && out.room() > 0);
  return left_ == 0;
}

void HashEncoder::Start(RdbOutput& out) const {
  if (type() == RdbType::kTimedHash) out.Fixed(earliest_);
  out.Length(hash_.size());
}

bool HashEncoder::Continue(RdbOutput& out) {
  const auto write = [&](const Field& field) {
    if (type() == RdbType::kTimedHash) {
      out.Length(field.deadline == kNever ? 0 : field.deadline - earliest_ + 1);
    }
    out.String(field.name);
    out.String(field.value);
    if (type() == RdbType::kEarlyTimedHash)
      out.Fixed(field.deadline == kNever ? int64_t{-1} : field.deadline);
  };
  do {
    cursor_ = hash_.Scan(cursor_, write);
  } while (cursor_ != 0 && out.room() > 0);
  return cursor_ == 0;
}

void BloomEncoder::Start(RdbOutput& out) const {
  out.Length(kBloomModuleType);
  WriteUnsignedPart(out, filter_.items());
  WriteUnsignedPart(out, plan_.layers.size());
  WriteUnsignedPart(out, BloomOptionBits(plan_.scaling));
  WriteUnsignedPart(out, plan_.expansion);
}

bool BloomEncoder::Continue(RdbOutput& out) {
  do {
    const auto& [shape, items] = plan_.layers[layer_];
    if (offset_in_layer_ == 0) {
      WriteShape(out, shape);
      WritePart(out, ModulePart::kString);
    }
    const std::span<const char> bits = filter_.BytesFrom(bytes_before_layer_);
    if (!out.StringFrom({bits.data(), bits.size()}, offset_in_layer_)) return false;
    WriteUnsignedPart(out, items);
    bytes_before_layer_ += bits.size();
    offset_in_layer_ = 0;
  } while (++layer_ < plan_.layers.size() && out.room() > 0);
  if (layer_ < plan_.layers.size()) return false;
  WritePart(out, ModulePart::kEnd);
  return true;
}

}  // namespace keybell
