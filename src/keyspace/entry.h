#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/clock.h"
#include "types/value.h"

namespace keybell {

// A key and its value, in one allocation:
//
//   header   8 bytes
//   timer    12 bytes, if the key or an element has a deadline: the key's, and a place in the index
//   key      after a 4-byte size, if the header's cannot hold it
//   value    packed bytes, or the address of an Object
class Entry {
 public:
  struct Shape {
    bool operator==(const Shape&) const = default;

    size_t value_size;
    bool boxed;
    bool timer;
  };

  // The value's bytes are left unset, and so is the timer's place.
  static Entry* Create(std::string_view key, Type type, Shape shape);
  // Frees the entry, but not its Object.
  static void Free(Entry* entry);
  // Returns the entry in its new shape, perhaps at a new address, with the first `keep` bytes of
  // its value. A timer that is added has no deadline.
  static Entry* Reshape(Entry* entry, Shape shape, size_t keep);

  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  std::string_view key() const {
    const char* at = after_header() + (timer_ ? kTimerSize : 0);
    if (key_size_ == kLongKey) [[unlikely]] {
      return {at + sizeof(uint32_t), Load<uint32_t>(at)};
    }
    return {at, key_size_};
  }

  Type type() const { return static_cast<Type>(type_); }
  void set_type(Type type) { type_ = static_cast<uint32_t>(type); }
  Shape shape() const { return {value_size_, boxed_ != 0, timer_ != 0}; }

  char* value_data() const { return const_cast<char*>(key().end()); }
  // For reading only.
  Value value() const { return {value_data(), value_size_, boxed_ != 0}; }
  Value value(ValueHome& home) { return {value_data(), value_size_, boxed_ != 0, &home, this}; }

  bool has_timer() const { return timer_ != 0; }
  // Unix milliseconds, or kNever. The key lives through that millisecond.
  int64_t deadline() const { return timer_ ? Load<int64_t>(after_header()) : kNever; }
  int64_t element_deadline() const {
    return boxed_ && type() == Type::kHash ? value().object().next_deadline() : kNever;
  }
  // The earliest deadline of the key and its elements.
  int64_t due() const { return std::min(deadline(), element_deadline()); }

  // These three need a timer.
  void set_deadline(int64_t deadline) { Store(after_header(), deadline); }
  uint32_t place() const { return Load<uint32_t>(after_header() + sizeof(int64_t)); }
  void set_place(uint32_t place) { Store(after_header() + sizeof(int64_t), place); }

  // Whether its store counts it among those whose elements have deadlines.
  bool counted() const { return counted_ != 0; }
  void set_counted(bool counted) { counted_ = counted; }

  // When or how often the key was used; see AccessTracker.
  static constexpr int kAccessBits = 24;
  uint32_t access() const { return access_; }
  void set_access(uint32_t access) { access_ = access; }

  // See EntryStore::BeginPass.
  bool pass() const { return pass_ != 0; }
  void set_pass(bool pass) const { pass_ = pass; }

  // Of this allocation, without the Object.
  size_t memory() const { return AllocationSize(key().size(), shape()); }

 private:
  static constexpr size_t kTimerSize = sizeof(int64_t) + sizeof(uint32_t);
  static constexpr uint16_t kLongKey = UINT16_MAX;

  Entry() = default;
  static size_t AllocationSize(size_t key_size, Shape shape);
  char* after_header() const { return reinterpret_cast<char*>(const_cast<Entry*>(this) + 1); }

  uint32_t access_ : kAccessBits = 0;
  uint32_t type_ : 3 = 0;
  uint32_t boxed_ : 1 = 0;
  uint32_t timer_ : 1 = 0;
  uint32_t counted_ : 1 = 0;
  mutable uint32_t pass_ : 1 = 0;
  uint16_t key_size_ = 0;
  uint16_t value_size_ = 0;
};

static_assert(sizeof(Entry) == 8);

}  // namespace keybell
