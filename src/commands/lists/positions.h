#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engine/call.h"
#include "types/list.h"

namespace keybell {

constexpr Event PushEvent(End end) { return end == End::kFront ? Event::kLpush : Event::kRpush; }
constexpr Event PopEvent(End end) { return end == End::kFront ? Event::kLpop : Event::kRpop; }

// Empty if the list has no such element. -1 is the last one.
inline std::optional<size_t> IndexIn(const List& list, int64_t index) {
  const size_t size = list.size();
  const size_t from_front = index < 0 ? size + index : index;
  return from_front < size ? std::optional(from_front) : std::nullopt;
}

// A number of matches, counted from the back if it was given as negative.
struct Matches {
  End from = End::kFront;
  size_t count = 0;
};

inline Result<Matches> ToMatches(std::string_view text) {
  KB_TRY(const int64_t count, ToIntegerIn(text, -INT64_MAX, INT64_MAX));
  if (count < 0) return Matches{End::kBack, static_cast<size_t>(-count)};
  return Matches{End::kFront, static_cast<size_t>(count)};
}

// Pops one element, replies with it, and commits. A large one is not copied.
inline Status PopAndReply(Reply reply, Handle<List>& list, End end) {
  const std::string_view element = list->Peek(end);
  if (element.size() < SharedBlock::kSmallest) [[likely]] {
    reply.Bulk(element);
    list->Pop(end);
  } else {
    reply.Bulk(list->PopLarge(end), element);
  }
  list.Commit(PopEvent(end));
  return Ok();
}

// Replies with an array of `count` elements, starting `skipped` from one end.
inline Replied ReplyWithElements(Reply reply, const List& list, End from, size_t skipped,
                                 size_t count) {
  reply.Array(count);
  if (count == 0) return {};
  List::Reader reader = list.Read(from, skipped);
  for (; count > 0; --count) reply.Bulk(reader.Next());
  return {};
}

}  // namespace keybell
