#include "types/string.h"

#include <algorithm>
#include <utility>

#include "base/compactor.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/wide.h"

namespace keybell {
namespace {

// From memory that is not in the cache, this is quicker than memcpy.
KB_WIDE void CopyLong(char* to, std::string_view bytes) {
  constexpr size_t kStride = 8 * kVectorSize;
  const size_t done = ForEachStride<kStride>(bytes, [to, bytes](size_t offset) {
#pragma GCC unroll 8
    for (size_t at = 0; at < kStride; at += kVectorSize) {
      *reinterpret_cast<Vector*>(to + offset + at) = VectorAt(&bytes[offset + at]);
    }
  });
  std::copy(bytes.begin() + done, bytes.end(), to + done);
}

}  // namespace

LongString::LongString(std::string_view bytes, size_t capacity)
    : data_(AllocateBytes(capacity)), size_(bytes.size()) {
  CopyLong(data_, bytes);
  capacity_ = AllocatedSize(data_);
}

LongString::LongString(SharedBlock block, size_t size)
    : data_(block.data()), size_(size), capacity_(AllocatedSize(data_)), shared_(std::move(block)) {
  shared_.StartStoring();
}

LongString::~LongString() {
  if (shared_) {
    shared_.StopStoring();
  } else {
    Free(data_);
  }
}

SharedBlock LongString::Share() const {
  if (!shared_) {
    CountAsBuffer(data_);
    shared_ = SharedBlock(data_);
    shared_.StartStoring();
  }
  return shared_;
}

void LongString::Unshare() {
  if (!is_shared()) return shared_.Disown();
  char* copy = AllocateBytes(capacity_);
  CopyLong(copy, view());
  data_ = copy;
  shared_.StopStoring();
  shared_ = {};
}

char* LongString::Resize(size_t size) {
  if (shared_) Unshare();
  if (size > capacity_) {
    data_ = static_cast<char*>(Reallocate(data_, std::max(size, capacity_ + capacity_ / 8)));
    capacity_ = AllocatedSize(data_);
  }
  size_ = size;
  return data_;
}

std::unique_ptr<Object> LongString::Clone() const {
  if (size_ >= SharedBlock::kSmallest) return std::make_unique<LongString>(Share(), size_);
  return std::make_unique<LongString>(view(), size_);
}

bool LongString::Prefetch(std::string_view element, int /*step*/, uint64_t& /*memo*/) const {
  const auto byte = static_cast<size_t>(ParseInteger(element).value_or(0)) / 8;
  if (byte < size_) keybell::Prefetch(data_ + byte);
  return false;
}

bool LongString::Compact(Compactor& compactor, CompactionCursor& /*cursor*/) {
  if (is_shared()) return false;
  Unshare();
  data_ = compactor.Move(data_);
  return false;
}

OwnedValue String::Adopt(SharedBlock block, size_t size) {
  OwnedValue string(kType);
  string.value().Box(std::make_unique<LongString>(std::move(block), size));
  return string;
}

std::string_view String::encoding() const {
  constexpr size_t kLongestEmbedded = 44;
  if (ParseInteger(view())) return "int";
  return size() <= kLongestEmbedded ? "embstr" : "raw";
}

void String::Assign(std::string_view bytes) {
  if (bytes.size() <= kMaxPacked) return value_.Pack(bytes);
  if (value_.boxed() && value_.object().freezer() == nullptr) {
    auto& string = value_.object<LongString>();
    if (!string.is_shared() && bytes.size() <= string.capacity() &&
        bytes.size() >= string.capacity() / 4 * 3) {
      CopyTo(string.Resize(bytes.size()), bytes);
      return;
    }
  }
  value_.Box(std::make_unique<LongString>(bytes, bytes.size()));
}

// Makes the string at least `size` long, leaving new bytes unset.
char* String::Grow(size_t size) {
  const size_t old_size = this->size();
  size = std::max(size, old_size);
  if (!value_.boxed()) {
    if (size <= kMaxPacked) return value_.Splice(old_size, 0, size - old_size) - old_size;
    value_.Box(std::make_unique<LongString>(value_.packed(), size));
  }
  return value_.object<LongString>().Resize(size);
}

void String::Write(size_t offset, std::string_view bytes) {
  const size_t old_size = size();
  char* data = Grow(offset + bytes.size());
  if (offset > old_size) std::memset(data + old_size, 0, offset - old_size);
  CopyTo(data + offset, bytes);
}

std::span<char> String::Extend(size_t size) {
  Write(size, {});
  return {Grow(size), this->size()};
}

void String::Replace(size_t offset, size_t removed, std::string_view bytes) {
  const size_t tail = size() - offset - removed;
  const size_t new_size = offset + bytes.size() + tail;
  if (!value_.boxed() && new_size <= kMaxPacked) {
    CopyTo(value_.Splice(offset, removed, bytes.size()), bytes);
    return;
  }
  char* gap = Grow(new_size) + offset;
  std::memmove(gap + bytes.size(), gap + removed, tail);
  CopyTo(gap, bytes);
  value_.object<LongString>().Resize(new_size);
}

}  // namespace keybell
