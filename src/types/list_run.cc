#include "types/list_run.h"

namespace keybell {

void ListRun::Remove(std::string_view element, End from, size_t limit) {
  const size_t size = SizeFor(element);
  ListRun unread = *this;
  ListRun unmoved = *this;
  size_t gap = 0;
  // Moves `bytes` of what has been passed over, so that the gap lies behind them.
  const auto keep = [&](size_t bytes) {
    char* kept = const_cast<char*>(from == End::kFront ? unmoved.begin : unmoved.end - bytes);
    if (gap > 0) std::memmove(from == End::kFront ? kept - gap : kept + gap, kept, bytes);
  };
  while (unread.count > 0 && limit > 0) {
    if (!SameBytes(unread.Take(from), element)) continue;
    keep(unmoved.size() - unread.size() - size);
    unmoved = unread;
    gap += size;
    --count;
    --limit;
  }
  keep(unmoved.size());
  if (from == End::kFront) {
    end -= gap;
  } else {
    begin += gap;
  }
}

}  // namespace keybell
