#include "base/priority.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <utility>

namespace keybell {
namespace {

std::pair<int, int> PolicyAndNiceness() {
  return {sched_getscheduler(0), getpriority(PRIO_PROCESS, 0)};
}

std::pair<int, int> OfAThreadWith(Priority priority) {
  const auto run = [priority] {
    SetPriority(priority);
    return PolicyAndNiceness();
  };
  return std::async(std::launch::async, run).get();
}

TEST(Priority, UpkeepLowersItsOwnThreadAlone) {
  constexpr int kNicest = 19;
  const auto before = PolicyAndNiceness();
  EXPECT_EQ(OfAThreadWith(Priority::kUpkeep),
            std::pair(SCHED_BATCH, std::min(before.second + 5, kNicest)));
  EXPECT_EQ(PolicyAndNiceness(), before);
}

TEST(Priority, APromptThreadKeepsWhatTheServerWasStartedWith) {
  EXPECT_EQ(OfAThreadWith(Priority::kPrompt), PolicyAndNiceness());
}

}  // namespace
}  // namespace keybell
