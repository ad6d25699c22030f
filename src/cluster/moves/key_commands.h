#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "keyspace/entry.h"
#include "rdb/elements.h"
#include "resp/input_buffer.h"
#include "resp/request_parser.h"
#include "types/stream_id.h"

// Keys travel as the commands that make them. The target's log and replicas take those as they are,
// and a large value is built a piece at a time.
namespace keybell::cluster {

// These two are not commands of clients', and are not logged as they come.
// RESERVE key size: the string is about to grow to that size.
inline constexpr std::string_view kReserveWord = "RESERVE";
// LIBRARY code: load it, unless there is one of its name.
inline constexpr std::string_view kLibraryWord = "LIBRARY";

// Encoded commands, end to end.
class CommandQueue {
 public:
  void Add(Args words);
  void Add(std::initializer_list<std::string_view> words) { Add(Args(words)); }

  std::string_view bytes() const { return bytes_.view(); }
  void Consume(size_t size) {
    bytes_.Consume(size);
    consumed_ += size;
  }
  uint64_t consumed() const { return consumed_; }
  // Of all that has ever been added.
  uint64_t total() const { return consumed_ + bytes_.size(); }

 private:
  InputBuffer bytes_;
  uint64_t consumed_ = 0;
};

// The memory that a key takes.
size_t SizeOfKey(const Entry& entry);
bool NeedsPieces(const Entry& entry);

// Replaces the key, with its deadlines, even if those have passed.
void CopyWhole(const Entry& entry, CommandQueue& out);

// The same in pieces. The key must not change between them, but its memory may move.
class PieceCopier {
 public:
  // Adds the next piece, and returns whether it was the last.
  bool Continue(const Entry& entry, CommandQueue& out);

 private:
  void Begin(const Entry& entry, CommandQueue& out);
  bool CopyPiece(const Entry& entry, CommandQueue& out);
  bool CopyString(const Entry& entry, CommandQueue& out);
  bool CopyList(const Entry& entry, CommandQueue& out);
  bool CopySet(const Entry& entry, CommandQueue& out);
  bool CopySortedSet(const Entry& entry, CommandQueue& out);
  bool CopyHash(const Entry& entry, CommandQueue& out);
  bool CopyStream(const Entry& entry, CommandQueue& out);
  bool CopyBloom(const Entry& entry, CommandQueue& out);
  void StartCommand(std::string_view name, const Entry& entry);
  bool has_room() const;
  void EndCommand(CommandQueue& out);

  bool begun_ = false;
  uint64_t place_ = 0;  // an offset, an index or a scan's cursor
  StreamId last_record_;
  Elements words_;
};

}  // namespace keybell::cluster
