#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "load/connection.h"

namespace keybell::load {

// The fields of a feed's record that the measurements check.
struct Record {
  std::string_view seq;
  std::string_view event;
  std::string_view key;
  std::string_view value;  // or the old one
};

// A consumer in the group `workers` of the stream `feed`. Like a program with a stock client, it
// waits for each reply: it reads up to 100 records, acknowledges them, and reads again.
class Worker {
 public:
  enum class AtEnd { kStop, kBlock };
  using OnRecord = std::function<Status(const Record&)>;

  Worker(Connection connection, int64_t number, AtEnd at_end);

  Status AskForRecords() { return connection_.Send(read_); }

  // Call when its connection has input.
  Status Receive(const OnRecord& on_record);

  const Connection& connection() const { return connection_; }
  bool stopped() const { return stopped_; }

 private:
  Status Take(std::string_view reply, const OnRecord& on_record);
  Status CheckAcknowledged(std::string_view reply);

  Connection connection_;
  std::string read_;
  std::string acknowledgement_;
  uint64_t unacknowledged_ = 0;
  bool stopped_ = false;
};

}  // namespace keybell::load
