#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "engine/engine.h"
#include "keyspace/evictor.h"

namespace keybell {

// Keeps DataMemory() within `maxmemory`. A write first makes room for its arguments, or is refused;
// a job evicts whatever excess is left, in slices.
class MemoryLimit final : private Gate {
 public:
  explicit MemoryLimit(Engine& engine);

  // 0 for none.
  size_t limit() const { return limit_; }
  std::string_view policy_name() const;
  // See Call::memory_left.
  size_t RoomFor(const Client& client, size_t held);
  // Whether a value of this size, and all that the client's running transaction has allocated,
  // would each fit in an empty server.
  bool CouldHold(const Client& client, size_t size) const;
  // False if `size` more bytes need more than a volatile policy's keys can give.
  bool CouldMakeRoom(size_t size);
  // Gets each refusal, and gives the outcome in its place.
  using Appeal = std::function<Status(const Client&, const Command&, Status refusal)>;
  void SetAppeal(Appeal appeal) { appeal_ = std::move(appeal); }
  bool evicts() const;
  // What has been decided about the EXEC that is about to run. It holds until that ends.
  enum class Ruling : uint8_t { kNone, kLimited, kExempt };
  Ruling ruling() const { return ruling_; }
  void set_ruling(Ruling ruling) { ruling_ = ruling; }
  // A job. It does nothing while expiry is paused.
  Wake EvictExcess(const TimeSlice& slice);

 private:
  void AddSettings();
  Status ApplyPolicy();
  Status ApplyLimit();

  bool Paused() const;
  size_t capacity() const;
  bool Applies() const;
  size_t GrowthOfTransaction(const Client& client) const;
  size_t RoomBeside(size_t kept);
  bool CouldFree(size_t size, size_t excess);
  Status Admit(const Client& client, const Command& command, Args args) override;
  Status Judge(const Client& client, const Command& command, Args args);
  Status MakeRoom(size_t size);
  Status CheckRoom(size_t size);

  Engine& engine_;
  Keyspace& keyspace_;
  Evictor evictor_;
  Appeal appeal_;
  Ruling ruling_ = Ruling::kNone;
  size_t limit_ = 0;
  int policy_;
  int64_t samples_ = 5;
  int64_t log_factor_ = 10;
  int64_t decay_minutes_ = 1;
  // What the server takes without any key.
  size_t baseline_;
  // The least that the data has been since the limit last came into force. What lies between that
  // and the limit is no write's fault, and is left to the job.
  size_t lowest_ = SIZE_MAX;
  // The data when the latest EXEC or script was admitted.
  size_t before_transaction_ = 0;
};

}  // namespace keybell
