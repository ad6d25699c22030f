#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "types/value.h"

namespace keybell {

// A payload is what DUMP gives and RESTORE takes: a value, the format's version and a checksum.

std::string WritePayload(Type type, const Value& value);

// Any bytes give an error for a client, or a sound value that is not vacant.
Result<OwnedValue> ReadPayload(std::string_view payload);

// The same for FUNCTION DUMP and FUNCTION RESTORE, whose payloads hold the code of libraries.
std::string WriteLibrariesPayload(std::span<const std::string> codes);
Result<std::vector<std::string>> ReadLibrariesPayload(std::string_view payload);

// Whether a payload that could be read is in a version that Redis and Valkey both take.
bool IsPortablePayload(std::string_view payload);

}  // namespace keybell
