#include "resp/request_parser.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "resp/input_buffer.h"

namespace keybell {
namespace {

// The number on a line such as "$5\r\n".
struct Length {
  static constexpr int64_t kInvalid = INT64_MIN;

  int64_t value;
  const char* next;  // null until the line has ended
};

[[gnu::noinline]] Length ReadAnyLength(const char* line, const char* end) {
  const std::string_view rest(line + 1, end);
  const size_t size = rest.find('\r');
  if (size == std::string_view::npos || size + 1 == rest.size()) return {0, nullptr};
  return {ParseInteger(rest.substr(0, size)).value_or(Length::kInvalid), rest.data() + size + 2};
}

// Nearly all lengths have one or two digits.
inline Length ReadLength(const char* line, const char* end) {
  if (end - line >= 5) {
    const unsigned first = static_cast<unsigned char>(line[1]) - '0';
    if (first <= 9 && line[2] == '\r') return {first, line + 4};
    const unsigned second = static_cast<unsigned char>(line[2]) - '0';
    if (first - 1 <= 8 && second <= 9 && line[3] == '\r') return {first * 10 + second, line + 5};
  }
  return ReadAnyLength(line, end);
}

// A web page or a forged request can aim HTTP at our port, with commands in its body.
bool IsHttp(std::string_view line) {
  const std::string_view first_word = line.substr(0, line.find(' '));
  if (EqualsIgnoringCase(first_word, "POST") || EqualsIgnoringCase(first_word, "Host:"))
    return true;

  const size_t version = line.rfind(" HTTP/");
  if (version == std::string_view::npos || version <= first_word.size()) return false;
  if (line.find(' ', version + 1) != std::string_view::npos) return false;
  const std::string_view target = line.substr(0, version).substr(first_word.size() + 1);
  if (target.find(' ') != std::string_view::npos) return false;
  return target.starts_with('/') || target == "*" || first_word == "CONNECT" ||
         target.find("://") != std::string_view::npos;
}

}  // namespace

RequestParser::Parsed RequestParser::Parse(std::string_view input, const RequestLimits& limits,
                                           RequestWords& out) {
  if (input.front() != '*') [[unlikely]] {
    return Bounded(ParseInline(input, out), input, limits);
  }
  const size_t words_before = out.words.size();
  if (words_left_ > 0) [[unlikely]] {
    // Only skim what is new, so that a request that arrives in many pieces is parsed whole once.
    const Parsed skimmed = ParseBulks(input, resume_offset_, words_left_, limits, out);
    out.words.resize(words_before);
    if (skimmed.outcome != Outcome::kComplete) return Bounded(skimmed, input, limits);
    Restart();
  }
  const Parsed parsed = ParseArray(input, limits, out);
  if (parsed.outcome == Outcome::kComplete) return parsed;
  out.words.resize(words_before);
  return Bounded(parsed, input, limits);
}

// Before login, a whole request gets no more room than one of its words.
RequestParser::Parsed RequestParser::Bounded(Parsed parsed, std::string_view input,
                                             const RequestLimits& limits) {
  if (parsed.outcome != Outcome::kIncomplete || limits.authenticated ||
      std::ssize(input) < kMaxUnauthenticatedBulkSize) {
    return parsed;
  }
  return Malformed("unauthenticated request length");
}

RequestParser::Parsed RequestParser::ParseInline(std::string_view input, RequestWords& out) {
  const size_t size = input.substr(0, kMaxLineSize + 1).find('\n');
  if (size == std::string_view::npos) {
    if (input.size() > kMaxLineSize) return Malformed("too big inline request");
    return {Outcome::kIncomplete};
  }
  const std::string_view line = input.substr(0, size);
  if (IsHttp(line)) return {Outcome::kHttp};
  auto words = SplitWords(line);
  if (!words) return Malformed("unbalanced quotes in request");
  for (const std::string& word : out.unquoted.emplace_back(std::move(*words))) {
    out.words.emplace_back(word);
  }
  return {Outcome::kComplete, size + 1};
}

inline RequestParser::Parsed RequestParser::ParseArray(std::string_view input,
                                                       const RequestLimits& limits,
                                                       RequestWords& out) {
  const auto [count, next] = ReadLength(input.begin(), input.end());
  if (next == nullptr) [[unlikely]] {
    if (input.size() > kMaxLineSize) return Malformed("too big mbulk count string");
    return {Outcome::kIncomplete};
  }
  if (count == Length::kInvalid || count > kMaxWords) return Malformed("invalid multibulk length");
  if (!limits.authenticated && count > kMaxUnauthenticatedWords) {
    return Malformed("unauthenticated multibulk length");
  }
  return ParseBulks(input, next - input.begin(), count, limits, out);
}

[[gnu::always_inline]] inline RequestParser::Parsed RequestParser::ParseBulks(
    std::string_view input, size_t offset, int64_t count, const RequestLimits& limits,
    RequestWords& out) {
  const char* at = input.begin() + offset;
  const char* const end = input.end();
  const uint64_t max_size =
      limits.authenticated ? limits.max_bulk_size : uint64_t{kMaxUnauthenticatedBulkSize};
  const uint64_t max_usual_size = std::min(max_size, InputBuffer::kSmallestDiverted - 1);
  for (; count > 0 && at != end; --count) {
    const auto [size, data] = ReadLength(at, end);
    if (data == nullptr) [[unlikely]] {
      if (static_cast<size_t>(end - at) > kMaxLineSize)
        return Malformed("too big bulk count string");
      break;
    }
    if (*at != '$') [[unlikely]] {
      return Malformed(std::string("expected '$', got '") + *at + "'");
    }
    if (static_cast<uint64_t>(size) > max_usual_size) [[unlikely]] {
      if (static_cast<uint64_t>(size) > max_size) {
        const bool ever_valid = static_cast<uint64_t>(size) <= limits.max_bulk_size;
        return Malformed(ever_valid ? "unauthenticated bulk length" : "invalid bulk length");
      }
      const char* next = ReadLargeBulk(input, data, size, out);
      if (next == nullptr) break;
      at = next;
      continue;
    }
    if (end - data - 2 < size) break;
    out.words.emplace_back(data, size);
    at = data + size + 2;
  }
  if (count <= 0) return {Outcome::kComplete, static_cast<size_t>(at - input.begin())};
  resume_offset_ = at - input.begin();
  words_left_ = count;
  return {Outcome::kIncomplete};
}

[[gnu::noinline]] const char* RequestParser::ReadLargeBulk(std::string_view input, const char* data,
                                                           size_t size, RequestWords& out) {
  const std::string_view diverted = source_ == nullptr ? "" : source_->DivertedAt(data);
  const size_t offset = data - input.data();
  const size_t extent = size - diverted.size() + 2;
  if (input.size() - offset >= extent) {
    out.words.emplace_back(diverted.empty() ? data : diverted.data(), size);
    awaited_size_ = 0;
    return data + extent;
  }
  awaited_offset_ = offset;
  awaited_size_ = diverted.empty() ? size : 0;
  return nullptr;
}

void RequestParser::AnnounceAwaited() {
  if (awaited_size_ > 0) source_->Expect(awaited_offset_, std::exchange(awaited_size_, 0));
}

[[gnu::cold]] RequestParser::Parsed RequestParser::Malformed(std::string_view cause) {
  error_ = cause;
  return {Outcome::kMalformed};
}

}  // namespace keybell
