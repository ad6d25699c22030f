#include "commands/effects.h"

#include <algorithm>
#include <array>

#include "commands/room.h"
#include "engine/engine.h"
#include "types/list.h"
#include "types/sorted_set.h"
#include "types/string.h"

namespace keybell {
namespace {

constexpr size_t kUsualWords = 16;
constexpr size_t kMaxItemWords = 1024;

void LogList(const Call& call, std::string_view key, const List& list) {
  ItemsEffect pushes(call, {"RPUSH", key});
  List::Reader reader = list.Read(End::kFront);
  for (size_t left = list.size(); left > 0; --left) pushes.Add({reader.Next()});
  pushes.Finish();
}

void LogSortedSet(const Call& call, std::string_view key, const SortedSet& set) {
  ItemsEffect additions(call, {"ZADD", key});
  set.ForEach([&](ScoredMember member) { additions.Add({NumberText(member.score), member.name}); });
  additions.Finish();
}

void LogValue(const Call& call, std::string_view key, Type type, const Value& value) {
  call.LogAs({"DEL", key});
  if (IsVacant(type, value)) return;
  if (type == Type::kList) return LogList(call, key, List(value));
  LogSortedSet(call, key, SortedSet(value));
}

}  // namespace

bool IsReplayed(const Call& call) { return call.engine.keyspace().overdue() == Overdue::kKeep; }

bool MayWrite(const Call& call) { return call.engine.keyspace().overdue() != Overdue::kHide; }

void LogJoined(const Call& call, Words head, Args tail) {
  if (!call.logging()) return;
  const size_t size = head.size() + tail.size();
  std::array<std::string_view, kUsualWords> few;
  std::vector<std::string_view> many(size > few.size() ? size : 0);
  std::string_view* const words = many.empty() ? few.data() : many.data();
  std::ranges::copy(tail, std::ranges::copy(head, words).out);
  call.LogAs(Args(words, size));
}

void LogString(const Call& call, std::string_view name, const KeyHandle& key) {
  if (!call.logging()) return;
  if (!key) return call.LogAs({"DEL", name});
  const String string(key.entry().value());
  if (key.deadline() == kNever) return call.LogAs({"SET", name, string.view()});
  call.LogAs({"SET", name, string.view(), "PXAT", NumberText(key.deadline())});
}

void LogDeadline(const Call& call, std::string_view name, const KeyHandle& key) {
  if (!call.logging()) return;
  if (!key) return call.LogAs({"DEL", name});
  if (key.deadline() == kNever) return call.LogAs({"PERSIST", name});
  call.LogAs({"PEXPIREAT", name, NumberText(key.deadline())});
}

Status StoreAndLogResult(const Call& call, std::string_view key, OwnedValue result, Event event) {
  KB_TRY(CheckFits(call, result));
  // The journal's copy, as it doubles while it grows.
  if (!IsReplayed(call)) KB_TRY(CheckCanCopy(result.value(), call.logging() ? 2 : 1));
  if (call.logging()) LogValue(call, key, result.type(), result.value());
  call.db.StoreResult(key, std::move(result), event);
  return Ok();
}

void ItemsEffect::Start(Words head, Words tail) {
  words_.reserve(kUsualWords);
  words_.insert(words_.end(), head.begin(), head.end());
  words_.insert(words_.end(), tail.begin(), tail.end());
  head_size_ = head.size();
  frame_size_ = words_.size();
}

void ItemsEffect::Keep(Words item) {
  for (const std::string_view word : item) words_.emplace_back(word);
  if (words_.size() - frame_size_ >= kMaxItemWords) Finish();
}

void ItemsEffect::Finish() {
  if (words_.size() == frame_size_) return;
  std::vector<std::string_view> effect(words_.begin(), words_.end());
  std::rotate(effect.begin() + head_size_, effect.begin() + frame_size_, effect.end());
  call_.LogAs(Args(effect));
  words_.resize(frame_size_);
}

}  // namespace keybell
