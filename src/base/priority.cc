#include "base/priority.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace keybell {
namespace {

// Since Linux 6.12, a thread that wakes interrupts one that has asked for longer turns. The default
// lies between these.
constexpr int kShortTurnNanos = 100'000;
constexpr int kLongTurnNanos = 3'500'000;

// At equal weights a turn of upkeep can last two of the kernel's ticks. At a much lower one, it
// would starve while it holds locks of the allocator that commands need.
constexpr int kUpkeepNiceness = 5;

}  // namespace

void SetPriority(Priority priority) {
  if (priority == Priority::kOrdinary) return;
  sched_attr wanted{.size = sizeof(wanted), .sched_nice = getpriority(PRIO_PROCESS, 0)};
  if (priority == Priority::kPrompt) {
    wanted.sched_flags = SCHED_FLAG_KEEP_POLICY;
    wanted.sched_runtime = kShortTurnNanos;
  } else {
    wanted.sched_policy = SCHED_BATCH;
    wanted.sched_nice += kUpkeepNiceness;
    wanted.sched_runtime = kLongTurnNanos;
  }
  syscall(SYS_sched_setattr, 0, &wanted, 0);
}

}  // namespace keybell
