#include "storage/log_reader.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/text.h"
#include "storage/batch_line.h"

namespace keybell {
namespace {

using Outcome = RequestParser::Outcome;

constexpr RequestLimits kLimits{UINT32_MAX, true};
constexpr size_t kLongestAnnotation = 1024;
constexpr std::string_view kTimeAnnotation = "#TS:";  // Redis has no other

// Through its newline; empty if there is none within `limit`.
std::string_view PeekLine(ByteReader& in, size_t limit) {
  const std::string_view ahead = in.Peek(limit).substr(0, limit);
  return ahead.substr(0, ahead.find('\n') + 1);
}

// Skips the rest of the file, and returns how much of it there is before the zeros at its end.
uint64_t SkipToEnd(ByteReader& in) {
  const uint64_t start = in.offset();
  uint64_t size = 0;
  for (std::string_view ahead; !(ahead = in.Peek(1)).empty(); in.Skip(ahead.size())) {
    const size_t last = ahead.find_last_not_of('\0');
    if (last != std::string_view::npos) size = in.offset() + last + 1 - start;
  }
  return size;
}

// The parser takes the two bytes after a word on trust, and zeros would pass for its end.
bool EndsEachWord(Args words) {
  return std::ranges::all_of(words,
                             [](auto word) { return std::string_view(word.end(), 2) == "\r\n"; });
}

bool Is(Args command, std::string_view name) {
  return command.size() == 1 && EqualsIgnoringCase(command[0], name);
}

}  // namespace

Result<std::optional<LogReader::Damage>> LogReader::Read(ByteReader& in, Apply apply) {
  uint64_t sound = in.offset();
  std::optional<Fault> fault;
  while (!fault && in.remaining() > 0) {
    const std::string_view ahead = in.Peek(1);
    if (ahead.starts_with('#')) {
      KB_TRY(fault, ReadAnnotation(in, apply));
    } else if (ahead.starts_with('*')) {
      KB_TRY(fault, ReadBareCommand(in, apply));
    } else {
      fault = NotACommand(in);
    }
    if (!fault && !in_transaction_) position_ += in.offset() - std::exchange(sound, in.offset());
  }
  if (!in.failure().ok()) return Error(in.failure().message());
  if (!fault && in_transaction_) fault = {"a transaction has no EXEC", true};
  if (!fault) return std::nullopt;
  return Damage{sound, std::move(fault->cause), fault->may_be_torn};
}

// Our pages may reach the disk in any order. After Redis's, nothing but zeros is taken for a torn
// end, or else the one line with which we resume its log.
LogReader::Fault LogReader::NotACommand(ByteReader& in) const {
  if (ours_) return {"expected a batch of commands", true};
  const std::string_view ahead = in.Peek(1);
  const bool may_be_line = ahead.starts_with('#') || ahead.starts_with('\0');
  return {"expected a command", may_be_line && SkipToEnd(in) <= BatchLine::kMaxSize};
}

LogReader::Step LogReader::ReadAnnotation(ByteReader& in, Apply apply) {
  const std::string_view line = PeekLine(in, kLongestAnnotation);
  if (line.starts_with(kTimeAnnotation)) {
    in.Skip(line.size());
    return std::nullopt;
  }
  return ReadBatch(in, line, apply);
}

LogReader::Step LogReader::ReadBatch(ByteReader& in, std::string_view text, Apply apply) {
  const std::optional<BatchLine> line = BatchLine::Parse(text);
  if (!line && BatchLine::IsOfLaterFormat(text))
    return Error("a later version of Keybell wrote it");
  if (!line) return NotACommand(in);
  if (in_transaction_) return Fault{"a transaction has no EXEC", false};
  if (!std::exchange(position_known_, true)) position_ = line->position;
  if (line->position != position_) return Fault{"the batches before this one are missing", true};
  if (line->size > in.remaining() - text.size()) return Fault{"a batch is cut short", true};

  const size_t size = text.size() + line->size;
  const std::string_view batch = in.Peek(size).substr(0, size);
  if (batch.size() < size || Crc64(batch.substr(text.size())) != line->checksum) {
    const uint64_t end = in.offset() + size;
    in.SkipUpTo(text.size());
    if (CommandsRunPast(in, end))
      return Fault{"another server has added commands to a batch that was torn", false};
    return Fault{"a batch does not match its checksum", true};
  }
  in_our_batch_ = true;
  for (std::string_view rest = batch.substr(text.size()); !rest.empty();) {
    words_.Clear();
    const RequestParser::Parsed parsed = parser_.Parse(rest, kLimits, words_);
    if (!rest.starts_with('*') || parsed.outcome != Outcome::kComplete)
      return Error("a batch holds something other than commands");
    KB_TRY(Take(words_.words, apply));
    rest.remove_prefix(parsed.size);
  }
  if (in_transaction_) return Error("a batch ends inside a transaction");
  in.Skip(size);
  ours_ = true;
  return std::nullopt;
}

// Redis cuts a torn batch back to a whole command, keeps its line, and appends. No crash leaves
// sound commands that run on past the end of their batch.
bool LogReader::CommandsRunPast(ByteReader& in, uint64_t end) {
  LogReader bare;
  const auto ignore = [](Args /*command*/) { return Ok(); };
  while (in.offset() <= end) {
    const std::string_view line = PeekLine(in, kLongestAnnotation);
    if (line.starts_with(kTimeAnnotation)) {
      in.Skip(line.size());
      continue;
    }
    if (!line.starts_with('*')) return false;
    const Step step = bare.ReadBareCommand(in, ignore);
    if (!step.ok() || step->has_value()) return false;
  }
  return true;
}

LogReader::Step LogReader::ReadBareCommand(ByteReader& in, Apply apply) {
  in_our_batch_ = false;
  words_.Clear();
  std::string_view ahead = in.Peek(1);
  RequestParser::Parsed parsed = parser_.Parse(ahead, kLimits, words_);
  while (parsed.outcome == Outcome::kIncomplete && ahead.size() < in.remaining() &&
         in.failure().ok()) {
    ahead = in.Peek(2 * ahead.size());
    parsed = parser_.Parse(ahead, kLimits, words_);
  }
  if (parsed.outcome == Outcome::kComplete && !words_.words.empty() && EndsEachWord(words_.words)) {
    KB_TRY(Take(words_.words, apply));
    in.Skip(parsed.size);
    ours_ = false;
    return std::nullopt;
  }

  // It is torn if it was sound as far as it goes before the zeros, if any, that end the file.
  const std::string written(ahead.substr(0, ahead.find_last_not_of('\0') + 1));
  parser_.Restart();
  const bool unfinished = parser_.Parse(written, kLimits, words_).outcome == Outcome::kIncomplete;
  if (unfinished && SkipToEnd(in) == written.size()) return Fault{"a command is cut short", true};
  return Fault{"a command is malformed", false};
}

Status LogReader::Take(Args command, Apply apply) {
  if (command.empty()) return Error("a command has no name");
  if (Is(command, "multi")) {
    return std::exchange(in_transaction_, true) ? Error("MULTI inside a transaction") : Ok();
  }
  if (!in_transaction_) return apply(command);
  if (!Is(command, "exec")) {
    queued_.Append(command);
    queued_sizes_.push_back(command.size());
    return Ok();
  }
  Args words = queued_.View();
  for (const size_t size : queued_sizes_) {
    KB_TRY(apply(words.first(size)));
    words = words.subspan(size);
  }
  queued_.Clear();
  queued_sizes_.clear();
  in_transaction_ = false;
  return Ok();
}

Result<uint64_t> LogReader::HighestSynced(ByteReader& in, uint64_t offset) {
  in.SkipUpTo(offset);
  uint64_t highest = 0;
  for (std::string_view ahead; !(ahead = in.Peek(1)).empty();) {
    const size_t skipped = std::min(ahead.find('#'), ahead.size());
    in.Skip(skipped);
    if (skipped == ahead.size()) continue;
    const std::string_view text = PeekLine(in, BatchLine::kMaxSize);
    const auto line = BatchLine::Parse(text);
    in.Skip(line ? text.size() : 1);
    if (!line) continue;
    highest = std::max(highest, line->synced);
    in.SkipUpTo(line->size);  // a value in the batch may look like a line
  }
  if (!in.failure().ok()) return Error(in.failure().message());
  return highest;
}

}  // namespace keybell
