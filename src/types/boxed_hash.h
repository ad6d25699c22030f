#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "base/random.h"
#include "types/value.h"

namespace keybell {

// One field of a hash. Views from a hash are valid until it changes.
struct Field {
  std::string_view name;
  std::string_view value;
  int64_t deadline = kNever;
};

enum class PutOutcome : uint8_t { kAdded, kReplaced, kNoRoom };

// What the boxed forms of a hash have in common. See Hash for the contracts.
class BoxedHash : public Object {
 public:
  virtual size_t size() const = 0;
  virtual std::optional<Field> Find(std::string_view name) const = 0;
  virtual uint64_t Scan(uint64_t cursor, FunctionRef<void(const Field&)> visit) const = 0;
  virtual Field Sample(Random& random) const = 0;
  // How many fields have a deadline of `through` or earlier, and whether all do. A large hash looks
  // at few others than those.
  virtual size_t CountDue(int64_t through) const = 0;
  virtual bool AllDue(int64_t through) const = 0;

  virtual PutOutcome Put(const Field& field) = 0;
  // Returns false if there is no room for the deadline.
  virtual bool SetDeadline(std::string_view name, int64_t deadline) = 0;
  virtual bool Erase(std::string_view name) = 0;

  bool vacant() const final { return size() == 0; }
};

}  // namespace keybell
