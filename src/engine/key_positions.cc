#include "engine/key_positions.h"

#include "base/numbers.h"
#include "base/text.h"

namespace keybell {

std::optional<KeyPositions> LocateKeys(const KeySpec& spec, Args args) {
  const auto size = static_cast<int64_t>(args.size());
  int64_t first{spec.start};
  if (spec.find != nullptr) {
    first = static_cast<int64_t>(spec.find(args));
    if (first == 0) return KeyPositions{};
  } else if (!spec.keyword.empty()) {
    while (first < size - 1 && !EqualsIgnoringCase(args[first], spec.keyword)) ++first;
    if (++first >= size) return KeyPositions{};
  }
  if (first == size && spec.last == -1) return KeyPositions{};  // a list that may be left out
  if (first >= size) return std::nullopt;

  int64_t last = spec.last >= 0 ? first + spec.last : size + spec.last;
  if (spec.counted) {
    const auto count = ParseInteger(args[first++]);
    if (!count || *count <= 0 || *count > size) return std::nullopt;
    last = first + (*count - 1) * spec.step;
  } else if (spec.share > 0) {
    last = first + (size - first) / spec.share - 1;
  }
  if (last < first || last >= size) return std::nullopt;
  return KeyPositions{static_cast<size_t>(first), static_cast<size_t>(last + 1),
                      static_cast<size_t>(spec.step)};
}

}  // namespace keybell
