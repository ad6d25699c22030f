#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace keybell {

// The letters of notify-keyspace-events: classes of events, and families of channels.
class NotificationFlags {
 public:
  static Result<NotificationFlags> Parse(std::string_view letters);
  // Parse reads it back as the same flags.
  std::string ToString() const;

  // "A" can be added, and stands for its classes.
  void Add(char letter);
  bool Has(char letter) const;

  bool operator==(const NotificationFlags&) const = default;

 private:
  uint32_t bits_ = 0;
};

}  // namespace keybell
