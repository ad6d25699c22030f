#include "cluster/moves/key_commands.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/numbers.h"
#include "rdb/payload.h"
#include "resp/command_encoding.h"
#include "types/bloom_header.h"
#include "types/field_deadline.h"
#include "types/hash.h"
#include "types/list.h"
#include "types/set.h"
#include "types/sorted_set.h"
#include "types/stream.h"
#include "types/string.h"

namespace keybell::cluster {
namespace {

constexpr size_t kLargestWhole = 64 * kKiB;
constexpr size_t kPieceBytes = 16 * kKiB;
constexpr size_t kPieceWords = 512;

// Commands take 0 for no deadline, or for a mistake.
NumberText DeadlineText(int64_t deadline) {
  return NumberText(deadline == kNever ? 0 : std::max<int64_t>(deadline, 1));
}

void Restore(std::string_view key, Type type, const Value& value, int64_t deadline,
             CommandQueue& out) {
  out.Add({"RESTORE", key, DeadlineText(deadline), WritePayload(type, value), "REPLACE", "ABSTTL"});
}

// RESTORE can have made counters that XSETID refuses.
bool HasOddCounters(const StreamRecords& records) {
  return records.max_deleted_id() > records.last_id() || records.added() > INT64_MAX / 2;
}

// No commands can say all that is in a group, such as a pending entry whose record has gone.
void RestoreGroups(const Entry& entry, CommandQueue& out) {
  OwnedValue copy = OwnedValue::CopyOf(Type::kStream, entry.value());
  StreamRecords& records = Stream(copy.value()).records();
  records.Trim({.max_length = 0});
  records.SetCounters({}, records.added(), {});
  Restore(entry.key(), Type::kStream, copy.value(), kNever, out);
}

}  // namespace

void CommandQueue::Add(Args words) { Encode(bytes_, words); }

size_t SizeOfKey(const Entry& entry) {
  return entry.memory() + (entry.shape().boxed ? entry.value().object().memory() : 0);
}

bool NeedsPieces(const Entry& entry) {
  if (!entry.shape().boxed || entry.value().object().memory() <= kLargestWhole) return false;
  return entry.type() != Type::kStream || !HasOddCounters(Stream(entry.value()).records());
}

void CopyWhole(const Entry& entry, CommandQueue& out) {
  if (entry.type() != Type::kString) {
    return Restore(entry.key(), entry.type(), entry.value(), entry.deadline(), out);
  }
  const std::string_view string = String(entry.value()).view();
  if (entry.deadline() == kNever) return out.Add({"SET", entry.key(), string});
  out.Add({"SET", entry.key(), string, "PXAT", DeadlineText(entry.deadline())});
}

bool PieceCopier::Continue(const Entry& entry, CommandQueue& out) {
  if (!std::exchange(begun_, true)) Begin(entry, out);
  if (!CopyPiece(entry, out)) return false;
  if (entry.deadline() != kNever) {
    out.Add({"PEXPIREAT", entry.key(), DeadlineText(entry.deadline())});
  }
  return true;
}

void PieceCopier::Begin(const Entry& entry, CommandQueue& out) {
  const std::string_view key = entry.key();
  out.Add({"DEL", key});
  if (entry.type() == Type::kString) {
    out.Add({"SET", key, ""});
    out.Add({kReserveWord, key, CountText(String(entry.value()).size())});
  } else if (entry.type() == Type::kStream) {
    RestoreGroups(entry, out);
  } else if (entry.type() == Type::kBloom) {
    out.Add({"BF.LOADCHUNK", key, "1", WriteBloomHeader(Bloom(entry.value()).filter().plan())});
  }
}

bool PieceCopier::CopyPiece(const Entry& entry, CommandQueue& out) {
  switch (entry.type()) {
    case Type::kString:
      return CopyString(entry, out);
    case Type::kList:
      return CopyList(entry, out);
    case Type::kSet:
      return CopySet(entry, out);
    case Type::kSortedSet:
      return CopySortedSet(entry, out);
    case Type::kHash:
      return CopyHash(entry, out);
    case Type::kStream:
      return CopyStream(entry, out);
    case Type::kBloom:
      return CopyBloom(entry, out);
  }
  return true;
}

void PieceCopier::StartCommand(std::string_view name, const Entry& entry) {
  words_.Clear();
  words_.Add(name);
  words_.Add(entry.key());
}

bool PieceCopier::has_room() const {
  return words_.bytes() < kPieceBytes && words_.size() < kPieceWords;
}

void PieceCopier::EndCommand(CommandQueue& out) {
  if (words_.size() > 2) out.Add(words_.Views());
}

bool PieceCopier::CopyString(const Entry& entry, CommandQueue& out) {
  const std::string_view rest = String(entry.value()).view().substr(place_);
  out.Add({"APPEND", entry.key(), rest.substr(0, kPieceBytes)});
  place_ += kPieceBytes;
  return rest.size() <= kPieceBytes;
}

bool PieceCopier::CopyList(const Entry& entry, CommandQueue& out) {
  const List list(entry.value());
  List::Reader reader = list.Read(End::kFront, place_);
  StartCommand("RPUSH", entry);
  do {
    words_.Add(reader.Next());
  } while (++place_ < list.size() && has_room());
  EndCommand(out);
  return place_ == list.size();
}

bool PieceCopier::CopySet(const Entry& entry, CommandQueue& out) {
  const Set set(entry.value());
  StartCommand("SADD", entry);
  do {
    place_ = set.Scan(place_, [this](std::string_view member) { words_.Add(member); });
  } while (place_ != 0 && has_room());
  EndCommand(out);
  return place_ == 0;
}

bool PieceCopier::CopySortedSet(const Entry& entry, CommandQueue& out) {
  const SortedSet set(entry.value());
  StartCommand("ZADD", entry);
  set.WalkWhile(place_, set.size() - place_, [this](ScoredMember member) {
    words_.Add(NumberText(member.score));
    words_.Add(member.name);
    ++place_;
    return has_room();
  });
  EndCommand(out);
  return place_ == set.size();
}

bool PieceCopier::CopyHash(const Entry& entry, CommandQueue& out) {
  const Hash hash(entry.value());
  const uint64_t start = place_;
  StartCommand("HSET", entry);
  do {
    place_ = hash.Scan(place_, [this](const Field& field) {
      words_.Add(field.name);
      words_.Add(field.value);
    });
  } while (place_ != 0 && has_room());
  EndCommand(out);
  if (entry.element_deadline() == kNever) return place_ == 0;

  uint64_t cursor = start;
  do {
    cursor = hash.Scan(cursor, [&](const Field& field) {
      if (field.deadline == kNever) return;
      const NumberText deadline = DeadlineText(std::min(field.deadline, kLastFieldDeadline));
      out.Add({"HPEXPIREAT", entry.key(), deadline, "FIELDS", "1", field.name});
    });
  } while (cursor != place_);
  return place_ == 0;
}

bool PieceCopier::CopyStream(const Entry& entry, CommandQueue& out) {
  const Stream stream(entry.value());
  const StreamRecords& records = stream.records();
  const uint64_t full = out.total() + kPieceBytes;
  StreamRecords::Cursor at = records.After(last_record_, 1).start;
  for (; place_ < records.size() && out.total() < full; ++place_, at.Next()) {
    last_record_ = at.id();
    StartCommand("XADD", entry);
    words_.Add(StreamIdText(last_record_).view());
    at.record().ForEachField([this](std::string_view name, std::string_view value) {
      words_.Add(name);
      words_.Add(value);
    });
    EndCommand(out);
  }
  if (place_ < records.size()) return false;
  out.Add({"XSETID", entry.key(), StreamIdText(records.last_id()).view(), "ENTRIESADDED",
           CountText(records.added()), "MAXDELETEDID",
           StreamIdText(records.max_deleted_id()).view()});
  return true;
}

bool PieceCopier::CopyBloom(const Entry& entry, CommandQueue& out) {
  const Bloom bloom(entry.value());
  const std::span<const char> rest = bloom.filter().BytesFrom(place_);
  if (rest.empty()) return true;
  const std::string_view chunk(rest.data(), std::min(rest.size(), kPieceBytes));
  place_ += chunk.size();
  out.Add({"BF.LOADCHUNK", entry.key(), CountText(place_ + 1), chunk});
  return false;
}

}  // namespace keybell::cluster
