#pragma once

#include <string>
#include <vector>

#include "base/random.h"

namespace keybell {

// Changes bytes, words and lines of an input. What it puts in comes from the seeds, from the input
// itself, or from the numbers at which programs break.
class Mutator {
 public:
  explicit Mutator(std::vector<std::string> seeds);

  const std::vector<std::string>& seeds() const { return seeds_; }
  std::string Mutate(std::string input, Random& random) const;

 private:
  void MutateOnce(std::string& input, Random& random) const;

  std::vector<std::string> seeds_;
};

}  // namespace keybell
