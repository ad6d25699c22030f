#include "types/value.h"

#include <array>
#include <utility>

#include "base/check.h"

namespace keybell {

std::string_view NameOf(Type type) {
  static constexpr std::array<std::string_view, 7> kNames = {"string", "list",   "set",      "zset",
                                                             "hash",   "stream", "MBbloom--"};
  return kNames[static_cast<size_t>(type)];
}

inline void Value::Resize(size_t size, size_t keep, bool boxed) {
  if (size == size_ && boxed == boxed_) return;
  KB_CHECK(size <= kMaxPackedSize);
  data_ = home_->Resize(block_, size, keep, boxed);
  size_ = size;
  boxed_ = boxed;
}

char* Value::Splice(size_t offset, size_t removed, size_t inserted) {
  const size_t tail = size_ - offset - removed;
  const size_t size = size_ - removed + inserted;
  if (inserted > removed) Resize(size, size_, false);
  if (inserted != removed && tail > 0) {
    std::memmove(data_ + offset + inserted, data_ + offset + removed, tail);
  }
  if (inserted < removed) Resize(size, size, false);
  return data_ + offset;
}

void Value::Overwrite(std::string_view bytes, bool boxed) {
  std::unique_ptr<Object> old(boxed_ ? &object() : nullptr);
  Resize(bytes.size(), 0, boxed);
  CopyTo(data_, bytes);
  if (old) home_->Discard(std::move(old));
}

void Value::Pack(std::string_view bytes) { Overwrite(bytes, false); }

void Value::Box(std::unique_ptr<Object> object) {
  char address[sizeof(void*)];
  Store(address, object.release());
  Overwrite({address, sizeof(address)}, true);
}

OwnedValue::OwnedValue(OwnedValue&& other) noexcept
    : bytes_(std::move(other.bytes_)), type_(other.type_), boxed_(other.boxed_) {
  other.Forget();
}

OwnedValue::~OwnedValue() {
  if (boxed_) delete &value().object();
}

OwnedValue OwnedValue::CopyOf(Type type, const Value& value) {
  if (!value.boxed()) return Adopt(type, value);
  OwnedValue copy(type);
  copy.value().Box(value.object().Clone());
  return copy;
}

OwnedValue OwnedValue::Adopt(Type type, const Value& value) {
  OwnedValue adopted(type);
  adopted.bytes_ = value.packed();
  adopted.boxed_ = value.boxed();
  return adopted;
}

void OwnedValue::Forget() {
  bytes_.clear();
  boxed_ = false;
}

char* OwnedValue::Resize(void*& /*block*/, size_t size, size_t /*keep*/, bool boxed) {
  bytes_.resize(size);
  boxed_ = boxed;
  return bytes_.data();
}

}  // namespace keybell
