#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "base/glob.h"
#include "engine/call.h"

namespace keybell {

// One call of SCAN or of a collection's form of it: its options, and the reply that it collects.
class ScanRequest {
 public:
  // The option that a command has besides MATCH and COUNT.
  enum class Extra : uint8_t { kNone, kType, kNoValues };

  static Result<uint64_t> ToCursor(std::string_view text);

  explicit ScanRequest(const Call& call)
      : reply_(call.reply), found_(aside_, call.reply.protocol()) {}

  Status ReadOptions(Args options, Extra extra);
  std::optional<std::string_view> type() const { return type_; }
  // Empty without MATCH.
  std::string_view pattern() const { return pattern_text_; }
  bool with_values() const { return with_values_; }

  // Counts a key or element as seen, and returns whether it matches.
  bool Matches(std::string_view name) {
    ++seen_;
    return !pattern_ || pattern_->Matches(name);
  }
  void Add(std::string_view text) {
    ++found_count_;
    found_.Bulk(text);
  }

  // Calls `step` from cursor to cursor until it has seen about COUNT or gives 0, then replies.
  Status Run(uint64_t cursor, FunctionRef<uint64_t(uint64_t)> step);
  // For a key that is missing.
  Status ReplyEmpty();

 private:
  Reply reply_;
  OutputQueue aside_;
  Reply found_;
  std::string_view pattern_text_;
  std::optional<Glob> pattern_;
  std::optional<std::string_view> type_;
  bool with_values_ = true;
  int64_t count_ = 10;
  int64_t seen_ = 0;
  size_t found_count_ = 0;
};

// NAME key cursor [options], for a key that holds a T. `offer(scan, element)` adds an element to
// the reply if it matches.
template <typename T, typename Offer>
Status ScanCollection(Call& call, ScanRequest::Extra extra, const Offer& offer) {
  KB_TRY(const uint64_t start, ScanRequest::ToCursor(call.args[2]));
  KB_TRY(const auto collection, call.db.Read<T>(call.key()));
  ScanRequest scan(call);
  if (!collection) return scan.ReplyEmpty();
  KB_TRY(scan.ReadOptions(call.args_from(3), extra));
  return scan.Run(start, [&](uint64_t cursor) {
    return collection->Scan(cursor, [&](const auto& element) { offer(scan, element); });
  });
}

}  // namespace keybell
