// Any bytes give the same requests, or the same refusal, however they are split into reads.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "base/check.h"
#include "base/checksum.h"
#include "base/random.h"
#include "resp/input_buffer.h"
#include "resp/request_parser.h"
#include "support/seeds.h"
#include "support/target.h"

namespace keybell {
namespace {

using Outcome = RequestParser::Outcome;
using Requests = std::vector<std::vector<std::string>>;

// Each read brings up to `most` bytes. A refusal is the last of the requests.
Requests Receive(std::string_view input, const RequestLimits& limits, size_t most) {
  Random random(Crc64(input));
  InputBuffer buffer;
  RequestParser parser(buffer);
  Requests requests;
  while (!input.empty()) {
    parser.AnnounceAwaited();
    const std::span<char> room = buffer.Reserve();
    const size_t size = input.copy(room.data(), std::min(room.size(), 1 + random.Below(most)));
    buffer.Commit(size);
    input.remove_prefix(size);
    while (!buffer.empty()) {
      RequestWords out;
      const auto [outcome, parsed] = parser.Parse(buffer.view(), limits, out);
      if (outcome == Outcome::kIncomplete) break;
      if (outcome != Outcome::kComplete) {
        requests.push_back({outcome == Outcome::kHttp ? "HTTP" : "malformed"});
        return requests;
      }
      KB_CHECK(parsed > 0 && parsed <= buffer.size());
      requests.emplace_back(out.words.begin(), out.words.end());
      buffer.Consume(parsed);
    }
  }
  return requests;
}

// The buffer has room to spare, which would hide a read past the end from a sanitizer.
void ParseInPlace(std::string_view input, const RequestLimits& limits) {
  RequestParser parser;
  RequestWords out;
  for (size_t size = 1; size > 0 && !input.empty(); input.remove_prefix(size)) {
    size = parser.Parse(input, limits, out).size;
  }
}

struct RespTarget final : FuzzTarget {
  void Check(std::string_view input) override {
    const std::string bytes = Expand(input);
    for (const bool authenticated : {true, false}) {
      const RequestLimits limits{kMiB, authenticated};
      ParseInPlace(input, limits);
      // A stranger's long request is refused only while it is unfinished.
      if (!authenticated && std::ssize(bytes) >= RequestParser::kMaxUnauthenticatedBulkSize) return;
      const Requests whole = Receive(bytes, limits, SIZE_MAX);
      const Requests split = Receive(bytes, limits, 3 + bytes.size() / 50);
      KB_CHECK(split == whole);
    }
  }
};

const bool kAdded = AddTarget<RespTarget>("resp", 60);

}  // namespace
}  // namespace keybell
