// Makes a unit test of each target: its seeds, and then a fixed series of mutations.

#include <gtest/gtest.h>

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "support/mutator.h"
#include "support/seeds.h"
#include "support/target.h"

namespace keybell {
namespace {

class Fuzz : public testing::TestWithParam<size_t> {};

TEST_P(Fuzz, SurvivesSeededMutations) {
  const KnownTarget& known = KnownTargets()[GetParam()];
  const auto target = known.make();
  // A failure stops the process, and leaves its input here.
  const std::string path = std::string("fuzz-input-") + known.name;
  std::ofstream trace(path, std::ios::binary);
  const auto check = [&](const std::string& input) {
    std::filesystem::resize_file(path, input.size());
    trace.seekp(0) << input << std::flush;
    // In a block of its own size, so that a sanitizer sees a read past the end.
    const std::vector<char> block(input.begin(), input.end());
    target->Check(input.empty() ? "" : std::string_view(block.data(), block.size()));
  };

  std::vector<std::string> seeds = target->Examples();
  for (const std::string& seed : SeedsOf(known.name)) check(seeds.emplace_back(seed));
  const Mutator mutator(seeds);
  Random random(1);
  for (int run = 0; run < known.seeded_runs && !HasFailure(); ++run) {
    check(mutator.Mutate(seeds[random.Below(seeds.size())], random));
  }
  if (!HasFailure()) std::filesystem::remove(path);
}

INSTANTIATE_TEST_SUITE_P(Each, Fuzz, testing::Range<size_t>(0, KnownTargets().size()),
                         [](const auto& each) { return KnownTargets()[each.param].name; });

}  // namespace
}  // namespace keybell
