#include "rdb/reader.h"

#include <algorithm>

#include "base/text.h"
#include "rdb/decoders.h"

namespace keybell {
namespace {

// -1 is Redis's way to say none.
int64_t ToDeadline(int64_t time) {
  return time == -1 ? kNever : std::clamp<int64_t>(time, 0, kNever - 1);
}

class BodyReader {
 public:
  BodyReader(ByteReader& bytes, const RdbHeader& header, RdbSink& sink)
      : bytes_(bytes), in_(bytes, header.from_valkey), version_(header.version), sink_(sink) {}

  Status Read() {
    for (;;) {
      const uint8_t first = in_.Byte();
      if (!in_.ok()) return Error(in_.cause());
      const auto opcode = static_cast<RdbOpcode>(first);
      if (opcode < RdbOpcode::kKeyMetadata) {
        KB_TRY(ReadRecord(static_cast<RdbType>(first)));
      } else if (opcode == RdbOpcode::kEnd) {
        return ReadChecksum();
      } else {
        KB_TRY(Obey(opcode));
      }
    }
  }

 private:
  Status ReadRecord(RdbType type) {
    const int64_t deadline = std::exchange(deadline_, kNever);
    in_.StartValue();
    // Reading the value may move the window that the key lies in.
    key_.clear();
    key_.append(in_.String());
    if (!in_.ok()) return Error(in_.cause());
    sink_.Foresee(key_);

    if (type == RdbType::kString) {
      const std::string_view string = in_.String();
      if (in_.ok()) sink_.AddString(key_, string, deadline);
    } else if (OwnedValue value = DecodeValue(in_, type, room_);
               in_.ok() && !IsVacant(value.type(), value.value())) {
      sink_.AddValue(key_, std::move(value), deadline);
    }
    return in_.ok() ? Ok() : Error("key {}: {}", QuoteStart(key_), in_.cause());
  }

  Status Obey(RdbOpcode opcode) {
    switch (opcode) {
      case RdbOpcode::kDeadlineMillis:
        deadline_ = ToDeadline(in_.Fixed<int64_t>());
        break;
      case RdbOpcode::kDeadlineSeconds:
        deadline_ = ToDeadline(int64_t{in_.Fixed<int32_t>()} * 1000);
        break;
      case RdbOpcode::kSelect:
        if (const uint64_t db = in_.Length(); in_.ok()) return sink_.Select(db);
        break;
      case RdbOpcode::kSizes:
        ReadSizes();
        break;
      case RdbOpcode::kFunctions:
        if (const std::string_view code = in_.String(); in_.ok()) return sink_.AddLibrary(code);
        break;
      case RdbOpcode::kEarlyFunctions:
        RefuseFunctions();
        break;
      default:
        Skip(opcode);
    }
    return Ok();
  }

  void ReadSizes() {
    constexpr size_t kSmallestRecord = 3;
    const uint64_t keys = std::min(in_.Length(), hintable_);
    in_.Length();  // how many have deadlines
    const uint64_t hint = std::min(keys, bytes_.remaining() / kSmallestRecord);
    hintable_ -= hint;
    if (in_.ok()) sink_.Expect(hint);
  }

  void RefuseFunctions() {
    // The first line of the code names the library.
    const std::string_view code = in_.String();
    in_.Refuse("Keybell cannot read a release candidate's form of the function library " +
               QuoteStart(code.substr(0, code.find('\n'))));
  }

  // These hold no data of a user's, or only for a module.
  void Skip(RdbOpcode opcode) {
    switch (opcode) {
      case RdbOpcode::kAux:
        in_.String();
        in_.String();
        break;
      case RdbOpcode::kIdleTime:
        in_.Length();
        break;
      case RdbOpcode::kFrequency:
        in_.Byte();
        break;
      case RdbOpcode::kSlotInfo:
        SkipLengths(3);  // the slot, its keys and their deadlines
        break;
      case RdbOpcode::kModuleAux:
        in_.Length();  // the module's type
        SkipModuleParts(in_);
        break;
      default:
        in_.from_valkey() ? SkipSlotImport() : SkipKeyMetadata(in_);
    }
  }

  void SkipLengths(size_t count) {
    for (; count > 0 && in_.ok(); --count) in_.Length();
  }

  void SkipSlotImport() {
    in_.String();                  // the job's name
    SkipLengths(2 * in_.Count());  // ranges of slots
  }

  Status ReadChecksum() {
    if (version_ < kFirstVersionWithChecksum) return Ok();
    const uint64_t actual = bytes_.Checksum();
    // Zero is what `rdbchecksum no` writes.
    const auto stated = in_.Fixed<uint64_t>();
    in_.Require(stated == 0 || stated == actual, "the checksum does not match the contents");
    return in_.ok() ? Ok() : Error(in_.cause());
  }

  ByteReader& bytes_;
  RdbInput in_;
  int version_;
  RdbSink& sink_;
  Elements room_;
  std::string key_;
  int64_t deadline_ = kNever;  // of the next record
  // Keeps the hints of all databases together in proportion to the file.
  uint64_t hintable_ = bytes_.remaining();
};

}  // namespace

bool LooksLikeRdb(std::string_view start) {
  return start.starts_with(kRedisMagic) || start.starts_with(kValkeyMagic);
}

Result<RdbHeader> ReadRdbHeader(ByteReader& in) {
  RdbInput input(in, false);
  const std::string_view start = input.Raw(kRdbHeaderSize);
  if (!input.ok()) return Error(input.cause());
  const bool from_valkey = start.starts_with(kValkeyMagic);
  const auto version =
      ParseUnsigned(start.substr((from_valkey ? kValkeyMagic : kRedisMagic).size()));
  if (!LooksLikeRdb(start) || !version) return Error("it does not start as an RDB file does");
  if (from_valkey ? *version != kValkeyVersion : *version < 1 || *version > kNewestRedisVersion) {
    return Error("its format is {}, and Keybell reads REDIS0001 to REDIS{:04} and VALKEY{:03}",
                 start, kNewestRedisVersion, kValkeyVersion);
  }

  RdbHeader header{static_cast<int>(*version), from_valkey};
  while (in.Peek(1).starts_with(static_cast<char>(RdbOpcode::kAux))) {
    in.Skip(1);
    std::string name(input.String());
    header.aux.insert_or_assign(std::move(name), input.String());
    if (!input.ok()) return Error(input.cause());
  }
  return header;
}

Status ReadRdbBody(ByteReader& in, const RdbHeader& header, RdbSink& sink) {
  return BodyReader(in, header, sink).Read();
}

}  // namespace keybell
