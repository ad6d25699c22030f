#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/glob.h"
#include "base/result.h"

namespace keybell {

// What may be done with a key. A channel's pattern always grants both.
enum Access : uint8_t { kNoAccess = 0, kReadAccess = 1, kWriteAccess = 2, kFullAccess = 3 };

// Which keys, or which channels, may be used: all, or those that match a pattern. One pattern must
// grant all the access that is asked for.
class NameRules {
 public:
  void Reset(bool allow_all) {
    allow_all_ = allow_all;
    patterns_.clear();
  }
  Status Add(std::string_view pattern, int access);

  bool allow_all() const { return allow_all_; }
  bool Allow(std::string_view name, int access) const {
    for (const Pattern& pattern : patterns_) {
      if (pattern.Grants(access) && pattern.glob.Matches(name)) return true;
    }
    return allow_all_;
  }
  // Whether this very pattern was given, which is what PSUBSCRIBE needs.
  bool AllowPattern(std::string_view text) const;
  // True only if they allow every name that `glob` can match. It can miss that they do.
  bool AllowEveryMatch(std::string_view glob, int access) const;

  // As rules that begin with `sign`.
  std::string Describe(char sign) const;

 private:
  struct Pattern {
    bool Grants(int wanted) const { return (access & wanted) == wanted; }

    std::string text;
    Glob glob;
    int access;
  };

  bool allow_all_ = false;
  std::vector<Pattern> patterns_;
};

}  // namespace keybell
