// Any bytes, read as a log, give an error, or the same commands as they do once their damage is
// cut off.

#include <cstdint>
#include <string>

#include "base/check.h"
#include "base/checksum.h"
#include "storage/batch_line.h"
#include "storage/log_reader.h"
#include "support/target.h"

namespace keybell {
namespace {

// No fuzzer guesses a checksum, so what stands between two of these becomes a batch.
constexpr std::string_view kBatchMark = "|";

std::string MakeLog(std::string_view input) {
  std::string log;
  for (bool in_batch = false; !input.empty(); in_batch = !in_batch) {
    const std::string_view piece = TakeUntil(input, kBatchMark);
    if (in_batch) log += BatchLine{log.size(), piece.size(), Crc64(piece), log.size()}.Format();
    log += piece;
  }
  return log;
}

struct Replay {
  explicit Replay(std::string_view log)
      : in(log), end(LogReader().Read(in, [this](Args command) {
          KB_CHECK(!command.empty());
          for (const std::string_view word : command) commands.append(word).append(" ");
          commands += '\n';
          return Ok();
        })) {}

  ByteReader in;
  std::string commands;
  Result<std::optional<LogReader::Damage>> end;
};

void CheckLog(std::string_view log) {
  const Replay whole(log);
  if (!whole.end.ok() || !*whole.end) return;
  const uint64_t offset = (*whole.end)->offset;
  KB_CHECK(offset < log.size());
  ByteReader rest(log);
  KB_CHECK(LogReader::HighestSynced(rest, offset).ok());

  const Replay cut(log.substr(0, offset));
  KB_CHECK(cut.end.ok() && !*cut.end && cut.commands == whole.commands);
}

struct LogTarget final : FuzzTarget {
  void Check(std::string_view input) override { CheckLog(MakeLog(input)); }
};

const bool kAdded = AddTarget<LogTarget>("log", 3000);

}  // namespace
}  // namespace keybell
