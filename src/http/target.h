#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

namespace keybell::http {

// What a request asks for.
struct Target {
  static Result<Target> Parse(std::string_view text);

  std::string_view Get(std::string_view name, std::string_view otherwise) const;
  // So that a misspelt one does not quietly lose records.
  Status CheckParameters(std::initializer_list<std::string_view> known) const;

  std::string path;  // still encoded
  std::map<std::string, std::string, std::less<>> parameters;
};

}  // namespace keybell::http
