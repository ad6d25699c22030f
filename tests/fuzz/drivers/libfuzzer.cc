// Gives libFuzzer the one target that is linked with this.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/mutator.h"
#include "support/seeds.h"
#include "support/target.h"

namespace keybell {
namespace {

FuzzTarget& Target() {
  static FuzzTarget* const target = KnownTargets().front().make().release();
  return *target;
}

Mutator MakeMutator() {
  std::vector<std::string> seeds = Target().Examples();
  for (const std::string& seed : SeedsOf(KnownTargets().front().name)) seeds.push_back(seed);
  return Mutator(seeds);
}

}  // namespace
}  // namespace keybell

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // The test servers report some faults as failed expectations.
  GTEST_FLAG_SET(throw_on_failure, true);
  keybell::Target().Check({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Offers each seed as it is, and then takes turns with libFuzzer's own mutations.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  static const keybell::Mutator mutator = keybell::MakeMutator();
  static size_t offered = 0;
  char* const bytes = reinterpret_cast<char*>(data);
  if (offered < mutator.seeds().size()) return mutator.seeds()[offered++].copy(bytes, max_size);
  keybell::Random random(seed);
  if (random.Below(2) == 0) return LLVMFuzzerMutate(data, size, max_size);
  return mutator.Mutate({bytes, size}, random).copy(bytes, max_size);
}
