#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <string_view>

#include "types/stream_group.h"
#include "types/stream_records.h"
#include "types/value.h"

namespace keybell {

// What removing a record does about the groups that have it pending.
enum class References : uint8_t {
  kKeep,     // their pending entries stay
  kDelete,   // their pending entries go too
  kRespect,  // the record stays, as it does until every group has read it
};

// Records and the groups that read them. It is always boxed, and stays when its last record goes.
class Stream {
 public:
  static constexpr Type kType = Type::kStream;

  Stream() = default;
  explicit Stream(Value value) : value_(value) {}
  const Value& value() const { return value_; }
  // Makes a stream of a new value. Nothing else may come first.
  void Start() { value_.Box(std::make_unique<Body>()); }

  StreamRecords& records() { return body().records; }
  const StreamRecords& records() const { return body().records; }

  const ByName<ConsumerGroup>& groups() const { return body().groups; }
  const ConsumerGroup* FindGroup(std::string_view name) const { return body().FindGroup(name); }
  ConsumerGroup* FindGroup(std::string_view name) { return body().FindGroup(name); }
  // The name must be new.
  ConsumerGroup& AddGroup(std::string_view name);
  bool RemoveGroup(std::string_view name);

  // Whether some group has yet to read or to acknowledge this ID.
  bool IsNeeded(StreamId id) const;
  // Removes the ID from every group's pending entries, and returns whether any had it.
  bool ForgetPending(StreamId id);
  // Returns how many records went. Only with kKeep can it be held to whole blocks; with the others,
  // `removing` hears of each record before it goes.
  size_t Trim(const TrimRule& rule, References references, FunctionRef<void(StreamId)> removing);

 private:
  // Counts what groups and consumers take with their names, so that their total is at hand.
  class Meter final : public std::pmr::memory_resource {
   public:
    size_t bytes() const { return bytes_; }

   private:
    void* do_allocate(size_t size, size_t alignment) override;
    void do_deallocate(void* block, size_t size, size_t alignment) override;
    bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }

    size_t bytes_ = 0;
  };

  struct Body final : Object {
    Body() : groups(&meter) {}
    Body(const Body& other);

    ConsumerGroup* FindGroup(std::string_view name);

    std::unique_ptr<Object> Clone() const override { return std::make_unique<Body>(*this); }
    size_t memory() const override;
    std::string_view encoding() const override { return "stream"; }
    bool Compact(Compactor& compactor, CompactionCursor& cursor) override {
      return records.Compact(compactor, cursor);
    }

    Meter meter;
    StreamRecords records;
    ByName<ConsumerGroup> groups;
  };

  Body& body() const { return value_.object<Body>(); }

  Value value_;
};

}  // namespace keybell
