#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "engine/call.h"

// The common forms in which commands give the log their effects; see Call::LogAs. Each does nothing
// while nothing is logged.
namespace keybell {

using Words = std::initializer_list<std::string_view>;

// Whether the command comes from a log, which may hold forms that a client could not send.
bool IsReplayed(const Call& call);
// Whether a command that only reads may store something on its way.
bool MayWrite(const Call& call);

void LogJoined(const Call& call, Words head, Args tail);

// These two describe what a command has left of the key `name`, which may be nothing.
void LogString(const Call& call, std::string_view name, const KeyHandle& key);
void LogDeadline(const Call& call, std::string_view name, const KeyHandle& key);

// StoreIfFits for a list or sorted set that another server might compute differently, or not at
// all. The log gets the result itself.
Status StoreAndLogResult(const Call& call, std::string_view key, OwnedValue result, Event event);

// An effect on any number of items, such as SREM. It copies its words, and splits itself into
// commands of a modest size.
class ItemsEffect {
 public:
  ItemsEffect(const Call& call, Words head, Words tail = {}) : call_(call) {
    if (call.logging()) Start(head, tail);
  }

  void Add(Words item) {
    if (call_.logging()) Keep(item);
  }
  // Logs the items that are left, if there are any.
  void Finish();

 private:
  void Start(Words head, Words tail);
  void Keep(Words item);

  const Call& call_;
  std::vector<std::string> words_;  // the head, the tail, then the items
  size_t head_size_ = 0;
  size_t frame_size_ = 0;
};

}  // namespace keybell
