#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/clock.h"

namespace keybell {

enum class Type : uint8_t { kString, kList, kSet, kSortedSet, kHash, kStream, kBloom };

// As TYPE gives it.
std::string_view NameOf(Type type);

class Compactor;
class Object;
struct CompactionCursor;

// Has begun to read an Object, in slices, and needs it to stay as it is.
class Freezer {
 public:
  // The object is about to be edited: finish with it now, and unfreeze it.
  virtual void Thaw() = 0;
  // No key holds the object any more.
  virtual void Adopt(std::unique_ptr<Object> object) = 0;

 protected:
  ~Freezer() = default;
};

// Hears of the elements that edits remove from a collection, and add. The content is a field's
// value, a member's score or a list's element, which has no name.
class ElementLog {
 public:
  virtual void Removed(std::string_view name, std::string_view content) = 0;
  virtual void Added(std::string_view name, std::string_view content) = 0;

 protected:
  ~ElementLog() = default;
};

// A value that is too large or too intricate to be packed into its entry.
class Object {
 public:
  virtual ~Object() = default;

  virtual std::unique_ptr<Object> Clone() const = 0;
  // The bytes that it holds, itself included, in constant time.
  virtual size_t memory() const = 0;
  // As OBJECT ENCODING gives it.
  virtual std::string_view encoding() const = 0;
  // Whether its key should go: true of a collection without elements, never of a stream.
  virtual bool vacant() const { return false; }

  // Starts the cache misses of finding `element`, one `step` (0, 1, ...) at a time, and returns
  // whether another step would help. Nothing changes between steps, and `memo` lasts through them.
  virtual bool Prefetch(std::string_view /*element*/, int /*step*/, uint64_t& /*memo*/) const {
    return false;
  }

  // The earliest deadline of an element. Only hashes have them.
  virtual int64_t next_deadline() const { return kNever; }
  // Removes at most `limit` elements whose deadline is `through` or earlier, the earliest first,
  // and returns their names.
  virtual std::vector<std::string> RemoveDue(int64_t /*through*/, size_t /*limit*/,
                                             ElementLog* /*log*/) {
    return {};
  }

  // Shows the compactor a few more of its blocks, and returns whether any are left.
  virtual bool Compact(Compactor& /*compactor*/, CompactionCursor& /*cursor*/) { return false; }
  // Whether its own bytes can be moved, as nothing points into them. Otherwise a small one is moved
  // by cloning, and a clone must then serve in its place, even for a scan that is under way.
  virtual bool relocatable() const { return false; }

  Freezer* freezer() const { return freezer_; }
  void set_freezer(Freezer* freezer) { freezer_ = freezer; }
  void Thaw() const {
    if (freezer_ != nullptr) [[unlikely]] {
      freezer_->Thaw();
    }
  }

 protected:
  Object() = default;
  // A copy is not frozen.
  Object(const Object& /*other*/) {}

 private:
  Freezer* freezer_ = nullptr;
};

// Where the bytes of values live.
class ValueHome {
 public:
  // Gives the value in `block` room for `size` bytes, of which the first `keep` stay as they are,
  // and returns that room. A boxed value's bytes are the address of its Object.
  virtual char* Resize(void*& block, size_t size, size_t keep, bool boxed) = 0;
  virtual void Discard(std::unique_ptr<Object> object) = 0;

 protected:
  ~ValueHome() = default;
};

// A reference to a value, which is either packed (a run of bytes inside its key's entry) or boxed
// (an Object). Each type is a thin class around one of these that gives the bytes their meaning.
//
// Every value starts packed with no bytes, and a packed collection without elements has none.
// Resizing may move the bytes, which invalidates views of them and other references to the value.
class Value {
 public:
  static constexpr size_t kMaxPackedSize = UINT16_MAX;

  Value() = default;
  // Without a home, the value can only be read.
  Value(char* data, size_t size, bool boxed, ValueHome* home = nullptr, void* block = nullptr)
      : data_(data), size_(size), boxed_(boxed), home_(home), block_(block) {}

  bool boxed() const { return boxed_; }
  void* block() const { return block_; }
  // Null unless somebody wants to hear.
  ElementLog* log() const { return log_; }
  void set_log(ElementLog* log) { log_ = log; }

  std::string_view packed() const { return {data_, size_}; }
  char* packed_data() { return data_; }

  template <typename Kind = Object>
  Kind& object() const {
    return static_cast<Kind&>(*Load<Object*>(data_));
  }

  // In a packed value, replaces `removed` bytes at `offset` with a gap of `inserted` bytes, and
  // returns the gap.
  char* Splice(size_t offset, size_t removed, size_t inserted);

  // These replace the whole value, in either form. `bytes` must not lie in the packed value.
  void Pack(std::string_view bytes);
  void Box(std::unique_ptr<Object> object);

 private:
  void Resize(size_t size, size_t keep, bool boxed);
  void Overwrite(std::string_view bytes, bool boxed);

  char* data_ = nullptr;
  uint32_t size_ = 0;
  bool boxed_ = false;
  ValueHome* home_ = nullptr;
  void* block_ = nullptr;
  ElementLog* log_ = nullptr;
};

// A value that belongs to no key: a result being built, or one on its way between keys.
class OwnedValue final : private ValueHome {
 public:
  explicit OwnedValue(Type type) : type_(type) {}
  OwnedValue(OwnedValue&& other) noexcept;
  OwnedValue& operator=(OwnedValue&&) = delete;
  ~OwnedValue();

  static OwnedValue CopyOf(Type type, const Value& value);
  // Takes over the Object, if there is one, so the caller must forget `value`.
  static OwnedValue Adopt(Type type, const Value& value);

  Type type() const { return type_; }
  // Valid until this is moved.
  Value value() { return {bytes_.data(), bytes_.size(), boxed_, this}; }
  // Call once something else has taken over the Object.
  void Forget();

 private:
  char* Resize(void*& block, size_t size, size_t keep, bool boxed) override;
  void Discard(std::unique_ptr<Object> /*object*/) override {}

  std::string bytes_;
  Type type_;
  bool boxed_ = false;
};

// Whether a key that holds this should go.
inline bool IsVacant(Type type, const Value& value) {
  if (type == Type::kString) return false;
  return value.boxed() ? value.object().vacant() : value.packed().empty();
}

}  // namespace keybell
