#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/byte_reader.h"
#include "base/bytes.h"
#include "base/numbers.h"
#include "rdb/format.h"

namespace keybell {

// Reads the format's numbers and strings. The first failure sticks, and from then on every read
// gives zero or nothing. A view lasts until the next read.
class RdbInput {
 public:
  // The most that proto-max-bulk-len can allow.
  static constexpr size_t kMaxStringSize = UINT32_MAX;

  RdbInput(ByteReader& bytes, bool from_valkey) : bytes_(bytes), from_valkey_(from_valkey) {}

  bool from_valkey() const { return from_valkey_; }

  bool ok() const { return cause_.empty(); }
  const std::string& cause() const { return cause_; }
  // Whether the failure is of data that may be sound, but that Keybell cannot hold.
  bool refused() const { return refused_; }
  [[gnu::cold]] void Fail(std::string_view cause);
  [[gnu::cold]] void Refuse(std::string_view cause);
  // Returns ok().
  bool Require(bool condition, std::string_view cause) {
    if (!condition) Fail(cause);
    return ok();
  }

  std::string_view Raw(size_t size) {
    if (!ok() || size > bytes_.Peek(0).size()) [[unlikely]] {
      if (!Await(size)) return CutShort();
    }
    const char* const start = bytes_.Peek(0).data();
    bytes_.Skip(size);
    return {start, size};
  }
  // Little-endian.
  template <typename T>
  T Fixed() {
    const std::string_view bytes = Raw(sizeof(T));
    return bytes.empty() ? T{} : Load<T>(bytes.data());
  }
  uint8_t Byte() { return Fixed<uint8_t>(); }
  uint64_t Length() { return LengthAfter(Byte()); }
  // The number of things that follow, each of which takes at least a byte.
  size_t Count();
  std::string_view String(size_t max_size = kMaxStringSize) {
    const uint8_t prefix = Byte();
    return prefix < kLength14 ? Raw(prefix) : StringAfter(prefix, max_size);
  }
  // Reads as many of the next strings as fit into `views` and lie ready, needing no decoding, but
  // only whole groups of `width`.
  std::span<std::string_view> PlainStrings(std::span<std::string_view> views, size_t width);

  // Call before making `size` bytes out of fewer. A value that grows large in this way fails before
  // memory runs out. Returns ok().
  bool MayExpand(size_t size) {
    constexpr size_t kUnchecked = 16 * kMiB;
    expanded_ += size;
    if (expanded_ >= kUnchecked) CheckMemory();
    return ok();
  }
  void StartValue() { expanded_ = 0; }

 private:
  [[gnu::cold]] std::string_view CutShort();
  // Whether so many bytes could be made to lie ready.
  bool Await(size_t size);
  void CheckMemory();
  uint64_t LengthAfter(uint8_t prefix);
  std::string_view StringAfter(uint8_t prefix, size_t max_size);
  std::string_view TextOf(int64_t number);
  std::string_view Decompress(size_t max_size);

  ByteReader& bytes_;
  bool from_valkey_;
  bool refused_ = false;
  std::string cause_;
  char digits_[kMaxNumberSize];
  std::unique_ptr<char[]> room_;
  size_t room_size_ = 0;
  size_t expanded_ = 0;  // since memory was last checked
};

}  // namespace keybell
