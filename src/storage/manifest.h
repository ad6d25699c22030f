#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace keybell {

// Redis's list of the files that make up a log: a base, then increments in order.
struct Manifest {
  struct Part {
    std::string name;
    uint64_t sequence;
  };

  // An error gives the line and the cause.
  static Result<Manifest> Parse(std::string_view text);
  static bool IsOfLaterFormat(std::string_view text);
  std::string Format() const;

  // Names for new files, which differ from all that it lists.
  Part NextBase(const std::string& stem) const;
  Part NextIncrement(const std::string& stem) const;
  static bool IsPartName(std::string_view name, const std::string& stem);

  std::vector<std::string> names() const;

  std::optional<Part> base;
  std::vector<Part> increments;
};

}  // namespace keybell
