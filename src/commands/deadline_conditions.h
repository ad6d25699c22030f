#pragma once

#include <cstdint>

#include "base/clock.h"
#include "engine/arguments.h"

namespace keybell {

// NX, XX, GT and LT: what the old deadline of a key or field must be like for a new one to be set.
struct DeadlineConditions {
  // Reads one of them, if one is next.
  bool Accept(ArgReader& reader) {
    if (reader.Accept("nx")) return if_none = true;
    if (reader.Accept("xx")) return if_any = true;
    if (reader.Accept("gt")) return if_later = true;
    if (reader.Accept("lt")) return if_earlier = true;
    return false;
  }
  int count() const { return if_none + if_any + if_later + if_earlier; }

  bool Allow(int64_t old_deadline, int64_t deadline) const {
    return (!if_none || old_deadline == kNever) && (!if_any || old_deadline != kNever) &&
           (!if_later || deadline > old_deadline) && (!if_earlier || deadline < old_deadline);
  }

  bool if_none = false;
  bool if_any = false;
  bool if_later = false;
  bool if_earlier = false;
};

}  // namespace keybell
