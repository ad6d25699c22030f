#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/call.h"

namespace keybell {

// The arguments of XREAD and XREADGROUP.
struct ReadRequest {
  Args keys;
  Args ids;
  size_t count = SIZE_MAX;  // for each stream
  std::optional<int64_t> timeout;

  std::string_view group;
  std::string_view consumer;
  std::optional<int64_t> claim_after;
  bool needs_ack = true;
};

Result<ReadRequest> ToReadRequest(const Call& call, bool for_group);

}  // namespace keybell
