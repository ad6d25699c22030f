#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer_vector.h"

namespace keybell {

class InputBuffer;

// A command's name, then its arguments.
using Args = std::span<const std::string_view>;

// The words of parsed requests, end to end. Most are slices of the input.
struct RequestWords {
  void Clear() {
    words.clear();
    unquoted.clear();
  }

  BufferVector<std::string_view> words;
  std::vector<std::vector<std::string>> unquoted;  // what inline commands' words point into
};

struct RequestLimits {
  size_t max_bulk_size;
  bool authenticated;
};

// Reads one connection's requests: RESP arrays of bulk strings, and inline commands.
class RequestParser {
 public:
  static constexpr size_t kMaxLineSize = 64 * 1024;
  static constexpr int64_t kMaxWords = int64_t{1} << 27;
  static constexpr int64_t kMaxUnauthenticatedWords = 10;
  static constexpr int64_t kMaxUnauthenticatedBulkSize = 16 * 1024;

  enum class Outcome : uint8_t { kComplete, kIncomplete, kMalformed, kHttp };
  struct Parsed {
    Outcome outcome;
    size_t size = 0;  // of a complete request, in bytes
  };

  RequestParser() = default;
  // For input that lies in `source`, which may then divert large arguments.
  explicit RequestParser(InputBuffer& source) : source_(&source) {}

  // Parses the request at the start of `input`, which must not be empty. Only a complete one adds
  // words to `out`, and an empty one adds none. After kIncomplete the parser remembers how far it
  // got, so the next input must start with the same bytes unless Restart() came between.
  Parsed Parse(std::string_view input, const RequestLimits& limits, RequestWords& out);
  void Restart() {
    words_left_ = 0;
    awaited_size_ = 0;
  }
  // Tells the source of a large argument that the last request lacked, once that is its first.
  void AnnounceAwaited();

  // The cause of kMalformed.
  std::string_view error() const { return error_; }

 private:
  Parsed ParseInline(std::string_view input, RequestWords& out);
  Parsed ParseArray(std::string_view input, const RequestLimits& limits, RequestWords& out);
  Parsed ParseBulks(std::string_view input, size_t offset, int64_t count,
                    const RequestLimits& limits, RequestWords& out);
  // Returns where it ends, or null if it is incomplete.
  const char* ReadLargeBulk(std::string_view input, const char* data, size_t size,
                            RequestWords& out);
  Parsed Bounded(Parsed parsed, std::string_view input, const RequestLimits& limits);
  Parsed Malformed(std::string_view cause);

  InputBuffer* source_ = nullptr;
  size_t awaited_offset_ = 0;
  size_t awaited_size_ = 0;
  size_t resume_offset_ = 0;
  int64_t words_left_ = 0;
  std::string error_;
};

}  // namespace keybell
