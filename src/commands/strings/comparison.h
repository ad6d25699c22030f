#pragma once

#include <string>
#include <string_view>

#include "engine/arguments.h"

namespace keybell {

// A string's XXH3 hash, as 16 hexadecimal digits.
std::string DigestOf(std::string_view string);

// IFEQ, IFNE, IFDEQ or IFDNE, with the value or digest to compare with.
class Comparison {
 public:
  // Only the same comparison may be given again.
  bool Accept(ArgReader& reader);
  bool given() const { return kind_ != nullptr; }

  bool HoldsForMissingKey() const { return !kind_->equal; }
  Result<bool> HoldsFor(std::string_view string) const;

 private:
  struct Kind {
    std::string_view keyword;
    bool equal;
    bool by_digest;
  };

  const Kind* kind_ = nullptr;
  std::string_view operand_;
};

}  // namespace keybell
