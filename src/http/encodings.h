#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "resp/input_buffer.h"

namespace keybell::http {

// One piece of memory that does not count toward `maxmemory`.
using Buffer = InputBuffer;

bool IsUtf8(std::string_view bytes);

// Fails on a % without two hexadecimal digits.
std::optional<std::string> PercentDecode(std::string_view text);
// UTF-8 without control characters, from which PercentDecode gives the name back.
std::string Printable(std::string_view name);

void AppendBase64(Buffer& out, std::string_view bytes);
std::optional<std::string> DecodeBase64(std::string_view text);

// As the inside of a JSON string. It may be given UTF-8 in pieces that are cut anywhere.
void AppendEscaped(Buffer& out, std::string_view text);
// Printable(name), in quotes that both JSON and Prometheus read.
std::string QuotedName(std::string_view name);

}  // namespace keybell::http
