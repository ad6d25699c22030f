#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace keybell::cluster {

// What one node sends another that has asked. Arrays are flat: each item is given as its text.
struct NodeReply {
  enum class Kind : uint8_t { kText, kInteger, kNull, kError, kArray, kPush };

  // The error that it is, with its code, or success.
  Status status() const { return kind == Kind::kError ? Error(text) : Ok(); }

  Kind kind = Kind::kNull;
  std::string_view text;  // of a simple or bulk string, an error or an integer
  int64_t integer = 0;
  std::span<const std::string_view> items;  // of an array or a push
  size_t size = 0;                          // in bytes, as it came
};

// The reply at the start of `input`, or nothing if it is incomplete. It points into both arguments.
Result<std::optional<NodeReply>> ParseNodeReply(std::string_view input,
                                                std::vector<std::string_view>& items);

}  // namespace keybell::cluster
