#include "engine/admin/digest.h"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <concepts>

#include "rdb/payload.h"
#include "types/hash.h"
#include "types/list.h"
#include "types/set.h"
#include "types/sorted_set.h"
#include "types/stream.h"
#include "types/string.h"

namespace keybell {
namespace {

// Add makes it depend on the order of what it is given, and Include does not.
class Digest {
 public:
  Digest& Add(std::string_view bytes) {
    const XXH128_hash_t pair[] = {state_, XXH3_128bits(bytes.data(), bytes.size())};
    state_ = XXH3_128bits(pair, sizeof(pair));
    return *this;
  }
  Digest& Add(std::integral auto number) { return Add(NumberText(static_cast<int64_t>(number))); }
  Digest& Add(StreamId id) { return Add(StreamIdText(id).view()); }

  void Include(const Digest& part) {
    state_.low64 += part.state_.low64;
    state_.high64 += part.state_.high64;
  }

  std::string Text() const { return fmt::format("{:024x}{:016x}", state_.high64, state_.low64); }

 private:
  XXH128_hash_t state_{};
};

// Times of delivery are left out, since a replica has its own.
void AddStream(Digest& digest, const Stream& stream) {
  stream.records().After(StreamId(), SIZE_MAX).ForEach([&digest](const StreamRecord& record) {
    digest.Add(record.id());
    record.ForEachField([&digest](auto name, auto value) { digest.Add(name).Add(value); });
  });
  digest.Add(stream.records().last_id());
  for (const auto& [name, group] : stream.groups()) {
    digest.Add(name).Add(group.last_id);
    const PendingList& pending = group.pending();
    pending.ForEach(nullptr, StreamId(), [&](const PendingEntry& entry) {
      digest.Add(entry.id).Add(pending.OwnerName(entry));
      return true;
    });
  }
}

Digest OfValue(const Entry& entry) {
  const Value value = entry.value();
  Digest digest;
  switch (entry.type()) {
    case Type::kString:
      digest.Add(String(value).view());
      break;
    case Type::kList: {
      const List list(value);
      List::Reader reader = list.Read(End::kFront);
      for (size_t left = list.size(); left > 0; --left) digest.Add(reader.Next());
      break;
    }
    case Type::kSet:
      Set(value).ForEach([&](std::string_view member) { digest.Include(Digest().Add(member)); });
      break;
    case Type::kSortedSet:
      SortedSet(value).ForEach([&](ScoredMember member) {
        digest.Add(member.name).Add(NumberText(member.score + 0.0));
      });
      break;
    case Type::kHash:
      Hash(value).ForEach([&](const Field& field) {
        digest.Include(Digest().Add(field.name).Add(field.value).Add(field.deadline));
      });
      break;
    case Type::kStream:
      AddStream(digest, Stream(value));
      break;
    case Type::kBloom:
      digest.Add(WritePayload(entry.type(), value));
      break;
  }
  return digest.Add(NameOf(entry.type())).Add(entry.deadline());
}

}  // namespace

std::string DigestOf(const Entry* entry) {
  return (entry == nullptr ? Digest() : OfValue(*entry)).Text();
}

std::string DigestOf(Keyspace& keyspace) {
  Digest digest;
  for (const Database& db : keyspace.databases()) {
    uint64_t cursor = 0;
    do {
      cursor = db.Scan(cursor, [&](const Entry& entry) {
        digest.Include(OfValue(entry).Add(entry.key()).Add(db.index()));
      });
    } while (cursor != 0);
  }
  return digest.Text();
}

}  // namespace keybell
