#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "base/function_ref.h"
#include "engine/saved_words.h"
#include "resp/request_parser.h"

namespace keybell {

// Reads the commands in a log's files, in order: our checksummed batches, and the bare commands
// that Redis writes. It passes on only whole batches and whole transactions.
class LogReader {
 public:
  using Apply = FunctionRef<Status(Args)>;

  struct Damage {
    uint64_t offset;  // where the last sound batch, command or transaction ends
    std::string cause;
    // Whether a crash could have left the rest of the file like this. That is so unless a later
    // batch says that the place had been synced; see HighestSynced.
    bool may_be_torn;
  };

  // For a base of ours, which says where its first increment starts.
  void StartAt(uint64_t position) {
    position_ = position;
    position_known_ = ours_ = true;
  }

  // Reads to the end of the file or to its first damage. An error is one of reading or of `apply`.
  Result<std::optional<Damage>> Read(ByteReader& in, Apply apply);
  // Whether the command that is being applied is from one of our batches.
  bool in_our_batch() const { return in_our_batch_; }
  // After all that was sound.
  uint64_t position() const { return position_; }

  // Searches a file for our lines from `offset` on. Returns the highest synced position of any.
  static Result<uint64_t> HighestSynced(ByteReader& in, uint64_t offset);

 private:
  struct Fault {
    std::string cause;
    bool may_be_torn;
  };
  using Step = Result<std::optional<Fault>>;

  Step ReadAnnotation(ByteReader& in, Apply apply);
  Step ReadBatch(ByteReader& in, std::string_view text, Apply apply);
  Step ReadBareCommand(ByteReader& in, Apply apply);
  static bool CommandsRunPast(ByteReader& in, uint64_t end);
  Fault NotACommand(ByteReader& in) const;
  Status Take(Args command, Apply apply);

  uint64_t position_ = 0;
  bool position_known_ = false;
  bool ours_ = false;  // the last thing that was read
  bool in_our_batch_ = false;
  RequestParser parser_;
  RequestWords words_;
  bool in_transaction_ = false;
  SavedWords queued_;
  std::vector<size_t> queued_sizes_;
};

}  // namespace keybell
