#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "base/shared_block.h"
#include "types/value.h"

namespace keybell {

// A string that does not fit in its entry. Connections and copies of it may share its bytes, which
// it then copies before an edit.
class LongString final : public Object {
 public:
  LongString(std::string_view bytes, size_t capacity);
  LongString(SharedBlock block, size_t size);
  LongString(const LongString&) = delete;
  LongString& operator=(const LongString&) = delete;
  ~LongString() override;

  std::string_view view() const { return {data_, size_}; }
  size_t capacity() const { return capacity_; }
  // Returns the bytes for editing. New ones are left unset.
  char* Resize(size_t size);
  SharedBlock Share() const;
  bool is_shared() const { return shared_.has_other_holders(); }

  std::unique_ptr<Object> Clone() const override;
  size_t memory() const override { return sizeof(*this) + capacity_; }
  std::string_view encoding() const override { return "raw"; }
  // A string's elements are its bits, named by their offsets.
  bool Prefetch(std::string_view element, int step, uint64_t& memo) const override;
  bool Compact(Compactor& compactor, CompactionCursor& cursor) override;
  bool relocatable() const override { return true; }

 private:
  void Unshare();

  char* data_;
  size_t size_;
  size_t capacity_;
  mutable SharedBlock shared_;  // owns the bytes, if set
};

class String {
 public:
  static constexpr Type kType = Type::kString;
  // Longer strings get a block of their own, which sizes such as 1 kB and 4 kB fill exactly.
  static constexpr size_t kMaxPacked = 1023;

  String() = default;
  explicit String(Value value) : value_(value) {}
  static OwnedValue Adopt(SharedBlock block, size_t size);
  const Value& value() const { return value_; }

  std::string_view view() const {
    return value_.boxed() ? value_.object<LongString>().view() : value_.packed();
  }
  size_t size() const { return view().size(); }
  std::string_view encoding() const;
  // A block that starts with the bytes as they are now. Only for a string that is not packed.
  SharedBlock Share() const { return value_.object<LongString>().Share(); }

  // `bytes` must not lie in this string.
  void Assign(std::string_view bytes);
  // Pads with zeros, if need be, up to `offset`.
  void Write(size_t offset, std::string_view bytes);
  // Pads with zeros, if need be, up to `size`, and returns all bytes for editing in place.
  std::span<char> Extend(size_t size);
  // The same, but new bytes are left unset.
  std::span<char> ExtendForOverwrite(size_t size) { return {Grow(size), this->size()}; }
  // Puts `bytes`, which must not lie in this string, in the place of `removed` bytes at `offset`.
  void Replace(size_t offset, size_t removed, std::string_view bytes);

 private:
  char* Grow(size_t size);

  Value value_;
};

}  // namespace keybell
