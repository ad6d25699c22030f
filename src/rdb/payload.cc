#include "rdb/payload.h"

#include "base/checksum.h"
#include "rdb/decoders.h"
#include "rdb/with_encoder.h"
#include "rdb/writer.h"

namespace keybell {
namespace {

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

}  // namespace

std::string WritePayload(Type type, const Value& value) {
  std::string payload;
  RdbOutput out(payload, Compression::kOn);
  WithEncoder(type, value, [&](auto encoder) {
    out.Byte(encoder.type());
    encoder.Start(out);
    encoder.Continue(out);
  });
  out.Fixed(static_cast<uint16_t>(RdbVersionFor(type, value)));
  out.Fixed(Crc64(payload));
  return payload;
}

Result<OwnedValue> ReadPayload(std::string_view payload) {
  if (!HasSoundFooter(payload)) return Error("ERR DUMP payload version or checksum are wrong");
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

bool IsPortablePayload(std::string_view payload) {
  return FooterOf(payload).version <= kRdbVersion;
}

}  // namespace keybell
