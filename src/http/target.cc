#include "http/target.h"

#include <algorithm>

#include "base/text.h"
#include "http/encodings.h"

namespace keybell::http {

Result<Target> Target::Parse(std::string_view text) {
  if (!text.starts_with('/')) return Error("The target must be a path.");
  if (!PercentDecode(text)) return Error("A % must be followed by two hexadecimal digits.");
  const size_t mark = std::min(text.find('?'), text.size());
  Target target{std::string(text.substr(0, mark))};
  std::string query(text.substr(mark));
  std::ranges::replace(query, '+', ' ');
  for (std::string_view rest = query; !rest.empty();) {
    rest.remove_prefix(1);
    const std::string_view pair = rest.substr(0, rest.find('&'));
    rest.remove_prefix(pair.size());
    if (pair.empty()) continue;
    const size_t equals = std::min(pair.find('='), pair.size());
    target.parameters[*PercentDecode(pair.substr(0, equals))] =
        *PercentDecode(pair.substr(std::min(equals + 1, pair.size())));
  }
  return target;
}

std::string_view Target::Get(std::string_view name, std::string_view otherwise) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? otherwise : found->second;
}

Status Target::CheckParameters(std::initializer_list<std::string_view> known) const {
  for (const auto& [name, value] : parameters) {
    if (std::ranges::count(known, name) == 0) return Error("Unknown parameter {}.", Quote(name));
  }
  return Ok();
}

}  // namespace keybell::http
