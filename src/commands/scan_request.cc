#include "commands/scan_request.h"

namespace keybell {

Result<uint64_t> ScanRequest::ToCursor(std::string_view text) {
  if (const auto cursor = ParseUnsigned(text.substr(text.starts_with('+') ? 1 : 0))) return *cursor;
  return Error("ERR invalid cursor");
}

Status ScanRequest::ReadOptions(Args options, Extra extra) {
  ArgReader reader(options);
  while (reader.more()) {
    if (reader.Accept("count", 1)) {
      count_ = reader.Integer();
      if (count_ < 1) reader.Fail();
    } else if (reader.Accept("match", 1)) {
      pattern_text_ = reader.Next();
      KB_TRY(pattern_, Glob::Compile(pattern_text_));
    } else if (extra == Extra::kType && reader.Accept("type", 1)) {
      type_ = reader.Next();
    } else if (reader.Accept("novalues")) {
      if (extra != Extra::kNoValues) return Error("ERR NOVALUES option can only be used in HSCAN");
      with_values_ = false;
    } else {
      reader.Fail();
    }
  }
  return reader.Finish();
}

Status ScanRequest::Run(uint64_t cursor, FunctionRef<uint64_t(uint64_t)> step) {
  // Steps are bounded too, since they can come up empty.
  constexpr int64_t kStepsPerItem = 10;
  int64_t steps = 0;
  do {
    cursor = step(cursor);
  } while (cursor != 0 && seen_ < count_ && ++steps / kStepsPerItem < count_);
  reply_.Array(2);
  reply_.Bulk(NumberText(static_cast<int64_t>(cursor)));
  reply_.Array(found_count_);
  return reply_.Encoded(aside_);
}

Status ScanRequest::ReplyEmpty() {
  return Run(0, [](uint64_t) { return uint64_t{0}; });
}

}  // namespace keybell
