#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/call.h"

namespace keybell {

// What "$" becomes while a reader waits on a stream that has had no record. Unlike "0-0", which
// asks for whatever there is, it is a place, from which a feed must not go on past a gap.
inline constexpr std::string_view kPlaceAtStart = "00-00";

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
