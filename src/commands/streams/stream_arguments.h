#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/call.h"
#include "types/stream.h"

namespace keybell {

// "time-sequence", or a time alone, which then has the sequence `missing_sequence`.
std::optional<StreamId> ParseStreamId(std::string_view text, uint64_t missing_sequence = 0);
Result<StreamId> ToStreamId(std::string_view text, uint64_t missing_sequence = 0);
Result<std::vector<StreamId>> ToStreamIds(Args texts);
// Also "-" and "+", the lowest and the highest.
Result<StreamId> ToStreamIdOrExtreme(std::string_view text, uint64_t missing_sequence = 0);
// The ends of an interval, as the first and last IDs inside it. "(" before an ID excludes it.
Result<StreamId> ToIntervalStart(std::string_view text);
Result<StreamId> ToIntervalEnd(std::string_view text);

// Skips KEEPREF, DELREF or ACKED if that is next, unless one has been given.
bool AcceptReferences(ArgReader& reader, std::optional<References>& references);

// For options of XGROUP and XINFO that make no sense.
Status SubcommandSyntaxError(const Call& call);

}  // namespace keybell
