#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/glob_run.h"
#include "base/result.h"

namespace keybell {

// A pattern in Redis's glob dialect, over bytes: `*`, `?`, `[abc]`, `[^abc]`, `[a-z]`, and `\`
// before a byte that is meant as itself. No text is malformed. To ignore case, lower both sides.
class Glob {
 public:
  static constexpr size_t kMaxSize = 128 * kKiB;

  // Refuses a pattern over kMaxSize, and one where a run between two stars has `?` or `[...]` and
  // spans more than GlobRun::kMaxSearchedWithSets bytes of the subject.
  static Result<Glob> Compile(std::string_view pattern);

  // Takes time linear in the subject. As in KEYS, only "" and "*" match the empty subject.
  bool Matches(std::string_view subject) const;

  // True for "*" alone.
  bool matches_everything() const { return matches_everything_; }

  // What stands before, between and after the stars. Only the first and the last can be empty.
  std::span<const GlobRun> runs() const { return runs_; }

 private:
  Glob() = default;

  std::vector<GlobRun> runs_;
  bool matches_everything_ = false;
};

}  // namespace keybell
