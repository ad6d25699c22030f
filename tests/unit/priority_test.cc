#include "base/priority.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <future>
#include <string>

namespace keybell {
namespace {

struct Scheduling {
  static Scheduling OfThisThread() {
    Scheduling found{sched_getscheduler(0), getpriority(PRIO_PROCESS, 0)};
    std::ifstream figures("/proc/thread-self/sched");
    for (std::string word; figures >> word;) {
      if (word == "se.slice") figures >> word >> found.turn_nanos;
    }
    return found;
  }
  static Scheduling OfAThreadWith(Priority priority) {
    const auto run = [priority] {
      SetPriority(priority);
      return OfThisThread();
    };
    return std::async(std::launch::async, run).get();
  }

  int policy;
  int niceness;
  int64_t turn_nanos = 0;
};

TEST(Priority, UpkeepLowersItsOwnThreadAlone) {
  constexpr int kNicest = 19;
  const Scheduling before = Scheduling::OfThisThread();
  const Scheduling upkeep = Scheduling::OfAThreadWith(Priority::kUpkeep);
  EXPECT_EQ(upkeep.policy, SCHED_BATCH);
  EXPECT_EQ(upkeep.niceness, std::min(before.niceness + 5, kNicest));
  EXPECT_EQ(Scheduling::OfThisThread().policy, before.policy);
  EXPECT_EQ(Scheduling::OfThisThread().niceness, before.niceness);
}

TEST(Priority, APromptThreadDiffersOnlyInItsShorterTurns) {
  const Scheduling ordinary = Scheduling::OfThisThread();
  const Scheduling prompt = Scheduling::OfAThreadWith(Priority::kPrompt);
  EXPECT_EQ(prompt.policy, ordinary.policy);
  EXPECT_EQ(prompt.niceness, ordinary.niceness);
  if (Scheduling::OfAThreadWith(Priority::kUpkeep).turn_nanos == ordinary.turn_nanos) {
    GTEST_SKIP() << "this kernel does not let a thread choose the length of its turns";
  }
  EXPECT_LT(prompt.turn_nanos, ordinary.turn_nanos);
}

}  // namespace
}  // namespace keybell
