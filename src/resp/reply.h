#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "base/numbers.h"
#include "base/result.h"
#include "resp/output_queue.h"

namespace keybell {

enum class Protocol : uint8_t { kResp2 = 2, kResp3 = 3 };

// Lets a command end with `return reply.Integer(n)`.
struct Replied {
  operator Status() const { return {}; }
};

// Writes replies in a connection's protocol. A RESP3 type becomes its usual stand-in in RESP2.
class Reply {
 public:
  Reply(OutputQueue& output, Protocol protocol) : output_(&output), protocol_(protocol) {}

  Protocol protocol() const { return protocol_; }
  bool resp3() const { return protocol_ == Protocol::kResp3; }

  Replied Ok() { return Encoded("+OK\r\n"); }
  // Line breaks in these two become spaces, so a client's text cannot forge a reply.
  Replied Simple(std::string_view text) { return Line('+', text); }
  Replied Error(std::string_view message) { return Line('-', message); }

  Replied Integer(int64_t value) { return Header(':', value); }
  Replied Double(double value);
  Replied Boolean(bool value);
  Replied Null() { return resp3() ? Encoded("_\r\n") : Encoded("$-1\r\n"); }
  Replied NullArray() { return resp3() ? Encoded("_\r\n") : Encoded("*-1\r\n"); }
  // Plain text to be shown as it is.
  Replied Verbatim(std::string_view text);

  Replied Bulk(std::string_view bytes) {
    if (bytes.size() > kLongestContiguousBulk) [[unlikely]] {
      return LongBulk(bytes);
    }
    output_->Commit(WriteBulk(output_->Reserve(BulkRoom(bytes.size())), bytes));
    return {};
  }
  // For bytes that lie in the block.
  Replied Bulk(SharedBlock block, std::string_view bytes);
  Replied BulkOrNull(std::optional<std::string_view> bytes) {
    return bytes ? Bulk(*bytes) : Null();
  }
  template <typename Strings>
  Replied BulkArray(const Strings& strings) {
    Array(std::size(strings));
    for (const auto& string : strings) Bulk(string);
    return {};
  }

  // Each of these is followed by that many replies, a map by that many pairs.
  Replied Array(size_t count) { return Header('*', count); }
  Replied Set(size_t count) { return Header(resp3() ? '~' : '*', count); }
  Replied Push(size_t count) { return Header(resp3() ? '>' : '*', count); }
  Replied Map(size_t pairs) { return resp3() ? Header('%', pairs) : Array(2 * pairs); }

  // Bytes that are already in the protocol's form.
  Replied Encoded(std::string_view bytes) {
    output_->Append(bytes);
    return {};
  }
  // Moves in replies that were written aside while their number was unknown.
  Replied Encoded(OutputQueue& aside) {
    output_->TakeFrom(aside);
    return {};
  }

  // For encoding into a buffer of the caller's. The writers return the end of what they wrote.
  static constexpr size_t kHeaderRoom = kMaxNumberSize + 3;
  static constexpr size_t BulkRoom(size_t size) { return kHeaderRoom + size + 2; }
  static char* WriteHeader(char* to, char marker, int64_t number) {
    *to++ = marker;
    if (static_cast<uint64_t>(number) < 10) {
      *to++ = static_cast<char>('0' + number);
    } else if (static_cast<uint64_t>(number) < 100) {
      const auto small = static_cast<unsigned>(number);
      *to++ = static_cast<char>('0' + small / 10);
      *to++ = static_cast<char>('0' + small % 10);
    } else {
      to = WriteInteger(to, number);
    }
    return CopyTo(to, "\r\n");
  }
  static char* WriteBulk(char* to, std::string_view bytes) {
    return CopyTo(CopyTo(WriteHeader(to, '$', bytes.size()), bytes), "\r\n");
  }

 private:
  static constexpr size_t kLongestContiguousBulk = 1024;

  Replied Header(char marker, int64_t number) {
    output_->Commit(WriteHeader(output_->Reserve(kHeaderRoom), marker, number));
    return {};
  }
  Replied Line(char marker, std::string_view text);
  Replied LongBulk(std::string_view bytes);

  OutputQueue* output_;
  Protocol protocol_;
};

}  // namespace keybell
