#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "load/split.h"

namespace keybell::load {

struct Scan {
  enum Outcome { kWhole, kPartial, kBad };

  Outcome outcome;
  // For a whole reply, its size. For a bad one, where the error or the malformed element starts.
  // For a partial one, where its first unfinished element starts.
  size_t offset = 0;
  size_t elements = 1;  // that a partial reply still lacks
};

// Finds the end of the RESP2 or RESP3 reply that `bytes` starts with. An error reply is bad, at any
// depth. `from` is what an earlier scan made of a part of this reply.
inline Scan ScanReply(std::string_view bytes, Scan from = {Scan::kPartial}) {
  constexpr size_t kMaxLength = UINT32_MAX;
  size_t at = from.offset;
  for (size_t elements = from.elements; elements > 0; --elements) {
    if (at >= bytes.size()) return {Scan::kPartial, at, elements};
    const size_t start = at++;
    size_t length = 0;
    for (; at < bytes.size() && bytes[at] != '\r'; ++at) length = length * 10 + (bytes[at] - '0');
    at += 2;
    if (at > bytes.size()) return {Scan::kPartial, start, elements};

    const char type = bytes[start];
    switch (type) {
      case '$':
      case '=':
      case '*':
      case '>':
      case '~':
      case '%':
        break;
      case '+':
      case ':':
      case ',':
      case '_':
      case '#':
      case '(':
        continue;
      default:
        return {Scan::kBad, start};
    }
    if (length > kMaxLength) {
      if (bytes.substr(start + 1, 3) == "-1\r") continue;
      return {Scan::kBad, start};
    }
    if (type == '$' || type == '=') {
      at += length + 2;
      if (at > bytes.size()) return {Scan::kPartial, start, elements};
      if (bytes[at - 2] != '\r') return {Scan::kBad, start};
    } else {
      elements += type == '%' ? 2 * length : length;
    }
  }
  return {Scan::kWhole, at};
}

inline std::string_view FirstLine(std::string_view reply) {
  return reply.substr(0, reply.find('\r'));
}

// What --expect allows. It refers to the text that it is made from.
class Expectation {
 public:
  explicit Expectation(std::string_view text) : choices_(Split(text, '|')) {}

  bool Allows(std::string_view reply) const {
    for (const std::string_view choice : choices_) {
      if (reply.starts_with(choice) && (choice.size() == 1 || reply[choice.size()] == '\r')) {
        return true;
      }
    }
    return choices_.empty();
  }

 private:
  std::vector<std::string_view> choices_;
};

}  // namespace keybell::load
