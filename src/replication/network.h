#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "engine/client.h"
#include "engine/job.h"

namespace keybell {

struct Address {
  bool operator==(const Address&) const = default;

  std::string host;
  int port = 0;
};

// All that replication needs of the outside world, beside the disk. Its connections are clients of
// the engine, so their bytes are in their input and output.
class Network {
 public:
  // Starts to connect to the primary, in place of any earlier attempt.
  virtual void StartDial(const Address& primary, int64_t timeout_micros) = 0;
  // Call from a job, which must wake by `wake`. Null until the connection is made.
  virtual Result<Client*> ContinueDial(Wake& wake) = 0;
  virtual void CancelDial() = 0;

  // Where another server would reach this one, as this one reaches its primary.
  virtual int64_t port() = 0;
  // Makes the loop take another turn without waiting.
  virtual void WakeJobs() = 0;
  // One turn of the loop, jobs included, from a job that keeps the thread for long.
  virtual void ServeClients() = 0;

 protected:
  ~Network() = default;
};

}  // namespace keybell
