#pragma once

namespace keybell {

// How a thread fares on a core that it shares with the command thread.
enum class Priority {
  // Waits for its turn, and gets a quarter of the time.
  kUpkeep,
  kOrdinary,
  // Runs as soon as it wakes. For a thread that clients wait for, and that has little to compute.
  kPrompt,
};

// For the calling thread, and those that it starts. A refusal costs only latency.
void SetPriority(Priority priority);

}  // namespace keybell
