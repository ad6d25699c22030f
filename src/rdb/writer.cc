#include "rdb/writer.h"

#include <functional>
#include <type_traits>
#include <utility>

#include "base/numbers.h"
#include "rdb/with_encoder.h"

namespace keybell {
namespace {

Compression CompressionFor(bool compress) {
  return compress ? Compression::kAdaptive : Compression::kOff;
}

template <typename Encoder>
void StartRecord(RdbOutput& out, const RdbRecord& record, Encoder& encoder) {
  if constexpr (std::is_same_v<Encoder, HashEncoder>) encoder.set_for_valkey(record.for_valkey);
  if (record.deadline != kNever) {
    out.Byte(RdbOpcode::kDeadlineMillis);
    out.Fixed(record.deadline);
  }
  out.Byte(encoder.type());
  out.String(record.key);
  encoder.Start(out);
}

}  // namespace

void AppendRdbHeader(std::string& out, int version) {
  const NumberText digits(int64_t{version});
  const std::string_view magic = version == kValkeyVersion ? kValkeyMagic : kRedisMagic;
  out += magic;
  out.append(kRdbHeaderSize - magic.size() - digits.view().size(), '0');
  out += digits.view();
}

void AppendRdbAux(std::string& out, std::string_view name, std::string_view value) {
  RdbOutput output(out);
  output.Byte(RdbOpcode::kAux);
  output.String(name);
  output.String(value);
}

void AppendRdbLibrary(std::string& out, std::string_view code) {
  RdbOutput output(out);
  output.Byte(RdbOpcode::kFunctions);
  output.String(code);
}

void AppendRdbSelect(std::string& out, int db) {
  RdbOutput output(out);
  output.Byte(RdbOpcode::kSelect);
  output.Length(db);
}

void AppendRdbSizes(std::string& out, size_t keys, size_t deadlines) {
  RdbOutput output(out);
  output.Byte(RdbOpcode::kSizes);
  output.Length(keys);
  output.Length(deadlines);
}

void AppendRdbEnd(std::string& out) { RdbOutput(out).Byte(RdbOpcode::kEnd); }

int RdbVersionFor(Type type, const Value& value, bool for_valkey) {
  const bool timed = type == Type::kHash && HashEncoder(value).type() == RdbType::kTimedHash;
  if (!timed) return kRdbVersion;
  return for_valkey ? kValkeyVersion : kRdbVersionWithFieldDeadlines;
}

void AppendRdbRecord(std::string& out, const RdbRecord& record, bool compress) {
  RdbOutput output(out, CompressionFor(compress));
  WithEncoder(record.type, record.value, [&](auto encoder) {
    StartRecord(output, record, encoder);
    encoder.Continue(output);
  });
}

struct RdbRecordStream::State {
  Compression compression;
  std::function<bool(RdbOutput&)> write_slice;
};

RdbRecordStream::RdbRecordStream(const RdbRecord& record, bool compress)
    : state_(std::make_unique<State>(State{CompressionFor(compress)})) {
  WithEncoder(record.type, record.value, [&](auto encoder) {
    state_->write_slice = [record, encoder, started = false](RdbOutput& out) mutable {
      if (!std::exchange(started, true)) StartRecord(out, record, encoder);
      return encoder.Continue(out);
    };
  });
}

RdbRecordStream::~RdbRecordStream() = default;

bool RdbRecordStream::Continue(std::string& out, size_t budget) {
  RdbOutput output(out, state_->compression, budget);
  return state_->write_slice(output);
}

}  // namespace keybell
