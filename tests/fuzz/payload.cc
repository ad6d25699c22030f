// Any payload for RESTORE gives an error or a sound value, which stays sound under the commands of
// its type. The input is a payload without its checksum.

#include <cstdint>
#include <string>

#include "base/checksum.h"
#include "base/text.h"
#include "support/bounded_server.h"
#include "support/rdb_checks.h"
#include "support/target.h"

namespace keybell {
namespace {

std::string_view UsesOf(Type type) {
  switch (type) {
    case Type::kString:
      return "INCR k; APPEND k x; BITCOUNT k; PFCOUNT k";
    case Type::kList:
      return "LINSERT k AFTER a x; LSET k -1 y; LREM k -1 b; LPOS k y; RPOPLPUSH k k; LPOP k";
    case Type::kSet:
      return "SADD k 7; SRANDMEMBER k -3; SINTERSTORE d k k; SADD k x; SREM k 1 a; SPOP k";
    case Type::kSortedSet:
      return "ZINCRBY k 1 a; ZRANGE k - + BYLEX; GEOPOS k a b; ZUNIONSTORE d 2 k k; ZPOPMIN k";
    case Type::kHash:
      return "HGETALL k; HTTL k FIELDS 2 a f; HSETEX k EX 9 FIELDS 1 a 1; HRANDFIELD k -3; HDEL k "
             "a";
    case Type::kStream:
      return "XINFO STREAM k FULL; XINFO GROUPS k; XINFO CONSUMERS k g; XPENDING k g - + 9;"
             "XREADGROUP GROUP g c STREAMS k 0; XADD k * f v; XREADGROUP GROUP g c STREAMS k >;"
             "XAUTOCLAIM k g d 0 -; XTRIM k MAXLEN 1; XINFO GROUPS k; XGROUP DELCONSUMER k g c;"
             "FEED.CREATE k; FEED.INFO k; FEED.DROP k";
    case Type::kBloom:
      break;
  }
  return "BF.INFO k; BF.MADD k a b c; BF.EXISTS k a; BF.CARD k";
}

struct PayloadTarget final : FuzzTarget {
  PayloadTarget() {
    EXPECT_EQ(server.stored().Start(), "");
    server.Settle();
  }

  void Check(std::string_view input) override {
    std::string payload(input);
    const uint64_t checksum = Crc64(payload);
    payload.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
    Result<OwnedValue> value = ReadPayload(payload);
    if (!value.ok()) return;
    CheckSound(*value);

    server.Run({"RESTORE", "k", "0", payload});
    server.Run({"COPY", "k", "copy"});
    for (std::string_view uses = UsesOf(value->type()); !uses.empty();) {
      server.Run(SplitWords(TakeUntil(uses, ";")).value());
    }
    server.CheckValues();
    server.Run({"DEL", "k", "copy", "d"});
  }

  BoundedServer server{{{"appendonly", "no"}, {"save", ""}, {"feeds-without-log", "yes"}}};
};

const bool kAdded = AddTarget<PayloadTarget>("payload", 2000);

}  // namespace
}  // namespace keybell
