#include "rdb/payload.h"

#include "base/checksum.h"
#include "base/function_ref.h"
#include "rdb/decoders.h"
#include "rdb/with_encoder.h"
#include "rdb/writer.h"

namespace keybell {
namespace {

constexpr std::string_view kUnsoundFooter = "ERR DUMP payload version or checksum are wrong";

struct [[gnu::packed]] Footer {
  uint16_t version;
  uint64_t checksum;
};

Footer FooterOf(std::string_view payload) {
  return Load<Footer>(payload.data() + payload.size() - sizeof(Footer));
}

// As in a file, a checksum of zero is none.
bool HasSoundFooter(std::string_view payload) {
  if (payload.size() < sizeof(Footer)) return false;
  const Footer footer = FooterOf(payload);
  payload.remove_suffix(sizeof(footer.checksum));
  return (footer.version <= kNewestRedisVersion || footer.version == kValkeyVersion) &&
         (footer.checksum == 0 || footer.checksum == Crc64(payload));
}

void WriteWithFooter(std::string& payload, Compression compression, int version,
                     FunctionRef<void(RdbOutput&)> write) {
  RdbOutput out(payload, compression);
  write(out);
  out.Fixed(static_cast<uint16_t>(version));
  out.Fixed(Crc64(out.written()));
}

}  // namespace

std::string WritePayload(Type type, const Value& value) {
  constexpr size_t kFraming = 256;
  std::string payload;
  payload.reserve(kFraming + (value.boxed() ? value.object().memory() : 2 * value.packed().size()));
  WriteWithFooter(payload, Compression::kOn, RdbVersionFor(type, value), [&](RdbOutput& out) {
    WithEncoder(type, value, [&](auto encoder) {
      out.Byte(encoder.type());
      encoder.Start(out);
      encoder.Continue(out);
    });
  });
  return payload;
}

Result<OwnedValue> ReadPayload(std::string_view payload) {
  if (!HasSoundFooter(payload)) return Error(kUnsoundFooter);
  ByteReader bytes(payload.substr(0, payload.size() - sizeof(Footer)));
  RdbInput in(bytes, FooterOf(payload).version == kValkeyVersion);
  Elements room;
  uint8_t type = in.Byte();
  if (static_cast<RdbOpcode>(type) == RdbOpcode::kKeyMetadata && !in.from_valkey()) {
    SkipKeyMetadata(in);
    type = in.Byte();
  }
  OwnedValue value = DecodeValue(in, static_cast<RdbType>(type), room);
  if (in.refused()) return Error("ERR Bad data format: {}", in.cause());
  if (!in.ok() || IsVacant(value.type(), value.value())) return Error("ERR Bad data format");
  return value;
}

std::string WriteLibrariesPayload(std::span<const std::string> codes) {
  std::string payload;
  for (const std::string& code : codes) AppendRdbLibrary(payload, code);
  WriteWithFooter(payload, Compression::kOff, kRdbVersion, [](RdbOutput& /*out*/) {});
  return payload;
}

Result<std::vector<std::string>> ReadLibrariesPayload(std::string_view payload) {
  if (!HasSoundFooter(payload)) return Error(kUnsoundFooter);
  ByteReader bytes(payload.substr(0, payload.size() - sizeof(Footer)));
  RdbInput in(bytes, false);
  std::vector<std::string> codes;
  while (bytes.remaining() > 0) {
    const auto opcode = static_cast<RdbOpcode>(in.Byte());
    if (opcode == RdbOpcode::kEarlyFunctions) {
      return Error("ERR Pre-GA function format not supported");
    }
    if (opcode != RdbOpcode::kFunctions) return Error("ERR given type is not a function");
    codes.emplace_back(in.String());
    if (!in.ok()) return Error("ERR Failed loading library payload");
  }
  return codes;
}

bool IsPortablePayload(std::string_view payload) {
  return FooterOf(payload).version <= kRdbVersion;
}

}  // namespace keybell
