#include "commands/strings/comparison.h"

#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>  // for the widest vectors that the processor has
#endif

namespace keybell {

constexpr size_t kDigestSize = 16;

std::string DigestOf(std::string_view string) {
  return fmt::format("{:0{}x}", XXH3_64bits(string.data(), string.size()), kDigestSize);
}

bool Comparison::Accept(ArgReader& reader) {
  static constexpr Kind kKinds[] = {
      {.keyword = "ifeq", .equal = true},
      {.keyword = "ifne"},
      {.keyword = "ifdeq", .equal = true, .by_digest = true},
      {.keyword = "ifdne", .by_digest = true},
  };
  for (const Kind& kind : kKinds) {
    if ((given() && kind_ != &kind) || !reader.Accept(kind.keyword, 1)) continue;
    kind_ = &kind;
    operand_ = reader.Next();
    return true;
  }
  return false;
}

Result<bool> Comparison::HoldsFor(std::string_view string) const {
  if (!kind_->by_digest) return (string == operand_) == kind_->equal;
  if (operand_.size() != kDigestSize) return Error("ERR must be exactly 16 hexadecimal characters");
  return EqualsIgnoringCase(DigestOf(string), operand_) == kind_->equal;
}

}  // namespace keybell
