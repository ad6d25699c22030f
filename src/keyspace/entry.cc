#include "keyspace/entry.h"

#include <new>

#include "base/allocator.h"
#include "base/memory.h"

namespace keybell {

// Rounded up to the allocator's size classes, so that a value can use the slack without moving.
size_t Entry::AllocationSize(size_t key_size, Shape shape) {
  const size_t size = sizeof(Entry) + (shape.timer ? kTimerSize : 0) +
                      (key_size >= kLongKey ? sizeof(uint32_t) : 0) + key_size + shape.value_size;
  return SizeClassOf(size);
}

Entry* Entry::Create(std::string_view key, Type type, Shape shape) {
  auto* entry = new (Allocate(AllocationSize(key.size(), shape))) Entry;
  entry->set_type(type);
  entry->boxed_ = shape.boxed;
  entry->timer_ = shape.timer;
  entry->key_size_ = std::min<size_t>(key.size(), kLongKey);
  entry->value_size_ = shape.value_size;
  char* at = entry->after_header();
  if (shape.timer) {
    entry->set_deadline(kNever);
    at += kTimerSize;
  }
  if (entry->key_size_ == kLongKey) {
    Store<uint32_t>(at, key.size());
    at += sizeof(uint32_t);
  }
  CopyTo(at, key);
  return entry;
}

void Entry::Free(Entry* entry) { FreeSized(entry, entry->memory()); }

Entry* Entry::Reshape(Entry* entry, Shape shape, size_t keep) {
  const std::string_view key = entry->key();
  if (shape.timer == entry->has_timer() && AllocationSize(key.size(), shape) == entry->memory()) {
    entry->boxed_ = shape.boxed;
    entry->value_size_ = shape.value_size;
    return entry;
  }
  Entry* moved = Create(key, entry->type(), shape);
  moved->access_ = entry->access_;
  moved->counted_ = entry->counted_;
  moved->pass_ = entry->pass_;
  if (shape.timer && entry->has_timer()) {
    std::memcpy(moved->after_header(), entry->after_header(), kTimerSize);
  }
  CopyTo(moved->value_data(), {key.end(), keep});
  Free(entry);
  return moved;
}

}  // namespace keybell
