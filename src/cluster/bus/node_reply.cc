#include "cluster/bus/node_reply.h"

#include "base/bytes.h"
#include "base/numbers.h"

namespace keybell::cluster {
namespace {

constexpr size_t kLongestLine = 64 * kKiB;

Status Malformed() { return Error("it does not speak the protocol"); }

// Takes one value off the front of `rest`; of an array only the header, with its length as the
// integer. False if that is incomplete.
Result<bool> TakeValue(std::string_view& rest, NodeReply& value) {
  using enum NodeReply::Kind;
  if (rest.empty()) return false;
  const char marker = rest.front();
  if (std::string_view("$*>:+-").find(marker) == std::string_view::npos) return Malformed();
  const size_t end = rest.substr(0, kLongestLine).find("\r\n");
  if (end == std::string_view::npos) {
    if (rest.size() >= kLongestLine) return Malformed();
    return false;
  }
  value.text = rest.substr(1, end - 1);
  rest.remove_prefix(end + 2);
  if (marker == '+' || marker == '-') {
    value.kind = marker == '+' ? kText : kError;
    return true;
  }
  const std::optional<int64_t> number = ParseInteger(value.text);
  if (!number) return Malformed();
  if (marker == ':') {
    value.kind = kInteger;
    value.integer = *number;
    return true;
  }
  value.text = {};
  if (*number < 0) {
    value.kind = kNull;
    return true;
  }
  if (marker != '$') {
    value.kind = marker == '*' ? kArray : kPush;
    value.integer = *number;
    return true;
  }
  const auto size = static_cast<size_t>(*number);
  if (rest.size() < size + 2) return false;
  if (rest.substr(size, 2) != "\r\n") return Malformed();
  value.kind = kText;
  value.text = rest.substr(0, size);
  rest.remove_prefix(size + 2);
  return true;
}

bool HasItems(const NodeReply& value) {
  return value.kind == NodeReply::Kind::kArray || value.kind == NodeReply::Kind::kPush;
}

}  // namespace

Result<std::optional<NodeReply>> ParseNodeReply(std::string_view input,
                                                std::vector<std::string_view>& items) {
  std::string_view rest = input;
  NodeReply reply;
  KB_TRY(bool whole, TakeValue(rest, reply));
  items.clear();
  for (int64_t left = HasItems(reply) ? reply.integer : 0; whole && left > 0; --left) {
    NodeReply item;
    KB_TRY(whole, TakeValue(rest, item));
    if (HasItems(item)) return Malformed();
    items.push_back(item.text);
  }
  if (!whole) return std::nullopt;
  reply.items = items;
  reply.size = input.size() - rest.size();
  return reply;
}

}  // namespace keybell::cluster
