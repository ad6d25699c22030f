#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace keybell::cluster {

// The form of all that a cluster stores: one line of names and values, quoted as in a config file.
// A field that is absent reads as empty or 0, and one that is unknown is passed over.
class Fields {
 public:
  static Result<Fields> Parse(std::string_view line);
  std::string Format() const;

  Fields& Set(std::string_view name, std::string_view text);
  Fields& Set(std::string_view name, int64_t number);
  // The items may hold any bytes.
  Fields& Set(std::string_view name, std::span<const std::string> list);

  std::string Text(std::string_view name) const;
  int64_t Number(std::string_view name) const;
  std::vector<std::string> List(std::string_view name) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace keybell::cluster
