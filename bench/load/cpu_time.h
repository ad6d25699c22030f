#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <ctime>

#include "base/result.h"

namespace keybell::load {

// Of all the process's threads, in user and kernel mode. Process 0 is this one.
inline Result<double> CpuSeconds(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    return Error("cannot read the CPU time of process {}", process);
  }
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// The clock of a process that is still on its core lags by up to a tick of the scheduler, which
// would show in a short run. So this lets a server that has just replied fall asleep.
inline Result<double> SettledCpuSeconds(pid_t process) {
  usleep(300);
  return CpuSeconds(process);
}

}  // namespace keybell::load
