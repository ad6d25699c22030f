// Any bytes, read as a log, give an error, or the same commands as they do once their damage is
// cut off.

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/check.h"
#include "base/checksum.h"
#include "storage/batch_line.h"
#include "storage/log_reader.h"

namespace keybell {
namespace {

// No fuzzer guesses a checksum, so what stands between two of these becomes a batch.
constexpr char kBatchMark = '|';

std::string MakeLog(std::string_view input) {
  std::string log;
  for (bool in_batch = false; !input.empty(); in_batch = !in_batch) {
    const std::string_view piece = input.substr(0, input.find(kBatchMark));
    if (in_batch) log += BatchLine{log.size(), piece.size(), Crc64(piece), log.size()}.Format();
    log += piece;
    input.remove_prefix(std::min(input.size(), piece.size() + 1));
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

void Check(std::string_view log) {
  const Replay whole(log);
  if (!whole.end.ok() || !*whole.end) return;
  const uint64_t offset = (*whole.end)->offset;
  KB_CHECK(offset < log.size());
  ByteReader rest(log);
  KB_CHECK(LogReader::HighestSynced(rest, offset).ok());

  const Replay cut(log.substr(0, offset));
  KB_CHECK(cut.end.ok() && !*cut.end && cut.commands == whole.commands);
}

}  // namespace
}  // namespace keybell

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  keybell::Check(keybell::MakeLog({reinterpret_cast<const char*>(data), size}));
  return 0;
}
