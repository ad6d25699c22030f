#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace keybell {

// Takes any bytes, and stops the process if a promise is broken.
class FuzzTarget {
 public:
  virtual ~FuzzTarget() = default;

  virtual void Check(std::string_view input) = 0;
  // Further inputs to start from, beside the files in its folder of seeds.
  virtual std::vector<std::string> Examples() const { return {}; }
};

struct KnownTarget {
  const char* name;
  int seeded_runs;  // that the unit tests have time for
  std::unique_ptr<FuzzTarget> (*make)();
};

// Those that are linked into this program.
inline std::vector<KnownTarget>& KnownTargets() {
  static std::vector<KnownTarget> targets;
  return targets;
}

template <typename Target>
bool AddTarget(const char* name, int seeded_runs) {
  KnownTargets().push_back({name, seeded_runs, []() -> std::unique_ptr<FuzzTarget> {
                              return std::make_unique<Target>();
                            }});
  return true;
}

// Removes what stands before the first `mark`, and the mark.
inline std::string_view TakeUntil(std::string_view& input, std::string_view mark) {
  const std::string_view taken = input.substr(0, input.find(mark));
  input.remove_prefix(taken.size());
  if (!input.empty()) input.remove_prefix(mark.size());
  return taken;
}

}  // namespace keybell
