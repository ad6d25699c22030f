#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/buffer_vector.h"
#include "base/hash.h"

namespace keybell {

using BufferString = std::basic_string<char, std::char_traits<char>, BufferAllocator<char>>;

// For each key of each database, who waits on it or watches it, in order of arrival.
// Each queue is also a `State`, which is for the owner's use. None of it counts as data.
template <typename Member, typename State>
class KeyQueues {
 public:
  using Members = std::list<Member*, BufferAllocator<Member*>>;
  struct Queue : State {
    Members members;
  };
  using Queues = std::unordered_map<BufferString, Queue, BytesHash, std::equal_to<>,
                                    BufferAllocator<std::pair<const BufferString, Queue>>>;

  // A member's place in one queue. It is valid until it is given to Leave.
  struct Ticket {
    std::string_view key() const { return queue->first; }
    State& state() const { return queue->second; }

    int db;
    typename Queues::value_type* queue;
    typename Members::iterator place;
  };

  Ticket Join(int db, std::string_view key, Member& member) {
    auto& queue = *In(db).try_emplace(BufferString(key)).first;
    auto& members = queue.second.members;
    size_ += members.empty() ? 1 : 0;
    return {db, &queue, members.insert(members.end(), &member)};
  }

  void Leave(const Ticket& ticket) {
    auto& members = ticket.queue->second.members;
    members.erase(ticket.place);
    if (!members.empty()) return;
    Queues& queues = In(ticket.db);
    queues.erase(queues.find(ticket.key()));
    if (queues.empty() && queues.bucket_count() > kBucketsKept) queues = Queues();
    --size_;
  }

  Queue* Find(int db, std::string_view key) {
    const auto found = In(db).find(key);
    return found == In(db).end() ? nullptr : &found->second;
  }
  Queues& In(int db) {
    if (db >= std::ssize(databases_)) databases_.resize(db + 1);
    return databases_[db];
  }

  // The number of keys.
  size_t size() const { return size_; }

 private:
  static constexpr size_t kBucketsKept = 4096;

  // Growing the vector must move the maps and not copy them, or tickets would dangle.
  static_assert(std::is_nothrow_move_constructible_v<Queues>);

  std::vector<Queues> databases_;
  size_t size_ = 0;
};

}  // namespace keybell
