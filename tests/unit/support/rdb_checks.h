#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/check.h"
#include "rdb/payload.h"
#include "rdb/reader.h"
#include "types/bloom_header.h"
#include "types/hash.h"
#include "types/list.h"
#include "types/set.h"
#include "types/sorted_set.h"
#include "types/stream.h"
#include "types/string.h"

namespace keybell {

// All that a user can see of a value, a line for each element.
using Description = std::vector<std::string>;

inline void DescribeStream(const Stream& stream, Description& lines) {
  const auto text = [](StreamId id) { return std::string(StreamIdText(id).view()); };
  const StreamRecords& records = stream.records();
  lines.push_back(fmt::format("last {} deleted {} added {}", text(records.last_id()),
                              text(records.max_deleted_id()), records.added()));
  for (auto at = records.First(); at; at.Next()) {
    std::string& line = lines.emplace_back(text(at.id()));
    at.record().ForEachField([&](std::string_view name, std::string_view value) {
      line += fmt::format(" {}={}", name, value);
    });
  }
  for (const auto& [name, group] : stream.groups()) {
    lines.push_back(fmt::format("group {} at {} read {}", std::string_view(name),
                                text(group.last_id), group.entries_read.value_or(UINT64_MAX)));
    for (const auto& [consumer_name, consumer] : group.consumers()) {
      lines.push_back(fmt::format("consumer {} seen {} active {} owns {}", consumer.name,
                                  consumer.seen_at, consumer.active_at, consumer.owned().size()));
    }
    const PendingList& pending = group.pending();
    pending.ForEachByAge([&](const PendingEntry& entry) {
      lines.push_back(fmt::format("pending {} with {} since {} times {}", text(entry.id),
                                  pending.OwnerName(entry), entry.delivered_at, entry.deliveries));
      return true;
    });
  }
}

inline Description Describe(Type type, const Value& value) {
  Description lines;
  if (type == Type::kString) {
    lines.emplace_back(String(value).view());
  } else if (type == Type::kList) {
    List::Reader reader = List(value).Read(End::kFront);
    while (lines.size() < List(value).size()) lines.emplace_back(reader.Next());
  } else if (type == Type::kSet) {
    Set(value).ForEach([&](std::string_view member) { lines.emplace_back(member); });
  } else if (type == Type::kSortedSet) {
    SortedSet(value).ForEach([&](ScoredMember member) {
      KB_CHECK(SortedSet(value).StandingOf(member.name).value().rank == lines.size());
      // By value: as in Redis, a small set turns -0 into 0.
      lines.push_back(fmt::format("{} {}", member.name, member.score + 0.0));
    });
  } else if (type == Type::kHash) {
    Hash(value).ForEach([&](const Field& field) {
      std::string& line = lines.emplace_back(fmt::format("{}={}", field.name, field.value));
      if (field.deadline != kNever) line += fmt::format(" until {}", field.deadline);
    });
  } else if (type == Type::kStream) {
    DescribeStream(Stream(value), lines);
  } else {
    const BloomFilter& filter = value.object<BloomFilter>();
    lines.push_back(WriteBloomHeader(filter.plan()));
    for (size_t offset = 0; !filter.BytesFrom(offset).empty(); offset += lines.back().size()) {
      lines.emplace_back(filter.BytesFrom(offset).begin(), filter.BytesFrom(offset).end());
    }
  }
  if (value.boxed() && value.object().encoding() == "hashtable") std::ranges::sort(lines);
  return lines;
}

// Stops the process unless the value can be walked, and written and read back as the same.
inline void CheckSound(Type type, const Value& value) {
  KB_CHECK(!IsVacant(type, value));
  Result<OwnedValue> copy = ReadPayload(WritePayload(type, value));
  KB_CHECK(copy.ok());
  Description before = Describe(type, value);
  Description after = Describe(copy->type(), copy->value());
  // The copy may have a smaller encoding, with an order of its own.
  std::ranges::sort(before);
  std::ranges::sort(after);
  KB_CHECK(before == after);
}
inline void CheckSound(OwnedValue& value) { CheckSound(value.type(), value.value()); }

// The contents of a file, each value checked.
struct RdbContents final : RdbSink {
  struct Key {
    Description value;
    int64_t deadline;
  };

  Status Read(ByteReader in) {
    size = in.remaining();
    KB_TRY(const RdbHeader header, ReadRdbHeader(in));
    return ReadRdbBody(in, header, *this);
  }

  Status Select(uint64_t index) override {
    db = index;
    return Ok();
  }
  void Expect(size_t count) override { KB_CHECK(count <= size); }
  void AddString(std::string_view key, std::string_view string, int64_t deadline) override {
    keys[fmt::format("{}/{}", db, key)] = {{std::string(string)}, deadline};
  }
  void AddValue(std::string_view key, OwnedValue value, int64_t deadline) override {
    CheckSound(value);
    keys[fmt::format("{}/{}", db, key)] = {Describe(value.type(), value.value()), deadline};
  }
  Status AddLibrary(std::string_view code) override {
    libraries.emplace_back(code);
    return Ok();
  }

  std::vector<std::string> libraries;
  std::map<std::string, Key> keys;  // by "db/name"
  uint64_t db = 0;
  uint64_t size = 0;
};

}  // namespace keybell
