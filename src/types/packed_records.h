#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "types/value.h"

namespace keybell {

// Short names in the order they were added, each with a short value if `kWithValues`:
//
//   count     2 bytes
//   records   a byte for the name's size, one for the value's, the name, the value
//
// An instance reads such bytes, and the static functions edit them.
template <bool kWithValues>
class PackedRecords {
 public:
  struct Record {
    std::string_view name;
    std::string_view value;
  };

  explicit PackedRecords(const Value& value) : bytes_(value.packed()) {}

  size_t size() const { return bytes_.empty() ? 0 : Load<Count>(bytes_.data()); }

  [[gnu::always_inline]] std::optional<Record> Find(std::string_view name) const {
    for (const char* at = first(); at != bytes_.end();) {
      const Record record = Read(at);
      if (SameBytes(record.name, name)) return record;
    }
    return std::nullopt;
  }
  Record At(size_t index) const {
    const char* at = first();
    for (; index > 0; --index) Read(at);
    return Read(at);
  }
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (const char* at = first(); at != bytes_.end();) visit(Read(at));
  }

  // Whether a Value can hold these bytes and one more such record.
  bool HasRoomFor(size_t name_size, size_t value_size) const {
    return bytes_.size() + kSizeBytes + name_size + value_size <= Value::kMaxPackedSize;
  }

  // These two return the room for the value. Sizes must be under 256.
  static char* Append(Value& packed, std::string_view name, size_t value_size = 0) {
    const size_t count = PackedRecords(packed).size();
    const size_t header = count == 0 ? sizeof(Count) : 0;
    const size_t added = header + kSizeBytes + name.size() + value_size;
    char* at = packed.Splice(packed.packed().size(), 0, added) + header;
    Store<Count>(packed.packed_data(), count + 1);
    return WriteHead(at, name, value_size);
  }
  static char* ResizeValue(Value& packed, const Record& record, size_t value_size) {
    const size_t offset = record.value.data() - packed.packed_data();
    if (value_size == record.value.size()) return packed.packed_data() + offset;
    packed.packed_data()[offset - record.name.size() - 1] = static_cast<char>(value_size);
    return packed.Splice(offset, record.value.size(), value_size);
  }

  // Appends names, or names and values in turn, if the bytes can hold them all. Each value is
  // followed by a gap of `gap` bytes.
  static bool AppendAll(Value& packed, std::span<const std::string_view> words, size_t gap = 0) {
    const size_t count = PackedRecords(packed).size();
    const size_t header = count == 0 ? sizeof(Count) : 0;
    size_t added = header + words.size() / kSizeBytes * (kSizeBytes + gap);
    for (const std::string_view word : words) added += word.size();
    if (packed.packed().size() + added > Value::kMaxPackedSize) return false;
    if (words.empty()) return true;
    char* at = packed.Splice(packed.packed().size(), 0, added) + header;
    Store<Count>(packed.packed_data(), count + words.size() / kSizeBytes);
    for (size_t i = 0; i < words.size(); i += kSizeBytes) {
      const std::string_view value = kWithValues ? words[i + 1] : std::string_view();
      at = CopyTo(WriteHead(at, words[i], value.size() + gap), value) + gap;
    }
    return true;
  }

  static void Erase(Value& packed, const Record& record) {
    const size_t count = PackedRecords(packed).size();
    if (count == 1) return packed.Pack({});
    Store<Count>(packed.packed_data(), count - 1);
    const char* start = record.name.data() - kSizeBytes;
    packed.Splice(start - packed.packed_data(), record.value.end() - start, 0);
  }

 private:
  using Count = uint16_t;
  static constexpr size_t kSizeBytes = kWithValues ? 2 : 1;

  const char* first() const { return bytes_.empty() ? bytes_.end() : &bytes_[sizeof(Count)]; }

  static char* WriteHead(char* to, std::string_view name, size_t value_size) {
    *to++ = static_cast<char>(name.size());
    if constexpr (kWithValues) *to++ = static_cast<char>(value_size);
    return CopyTo(to, name);
  }

  static Record Read(const char*& at) {
    const std::string_view name(at + kSizeBytes, static_cast<uint8_t>(at[0]));
    const std::string_view value(name.end(), kWithValues ? static_cast<uint8_t>(at[1]) : 0);
    at = value.end();
    return {name, value};
  }

  std::string_view bytes_;
};

}  // namespace keybell
