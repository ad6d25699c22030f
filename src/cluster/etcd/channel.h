#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/result.h"
#include "cluster/etcd/access.h"
#include "cluster/etcd/messages.h"
#include "cluster/etcd/response_reader.h"
#include "engine/job.h"
#include "net/byte_stream.h"
#include "net/dialer.h"

namespace keybell {

class Server;

namespace cluster::etcd {

// An HTTP connection to the member in use, made when it is needed, for one request at a time.
class Channel {
 public:
  Channel(Server& server, Access& access) : server_(server), access_(access) {}

  // It fails once the member has been silent for `patience` microseconds.
  void Send(const Request& request, const std::string& token, int64_t patience);
  // For a stream that has begun.
  void WaitForever() { silent_at_ = overdue_at_ = kNever; }
  // Call it on every turn, also without a request. After an error the channel is closed.
  Status Advance();
  void Close();
  Wake wake() const;

  // These are about the latest request.
  size_t member() const { return member_; }
  bool may_have_arrived() const { return sent_ > 0; }
  ResponseReader& response() { return *response_; }
  // What a complete response says.
  Result<Answer> ReadAnswer() const;

 private:
  Status Connect();
  Status Transfer();
  Status Receive();

  Server& server_;
  Access& access_;
  size_t member_ = 0;
  std::optional<Dial> dial_;
  std::optional<ByteStream> stream_;
  bool ready_ = false;

  bool busy_ = false;
  std::string request_;
  size_t sent_ = 0;
  std::optional<ResponseReader> response_;
  int64_t patience_ = 0;
  int64_t silent_at_ = kNever;
  int64_t overdue_at_ = kNever;  // even if bytes keep coming
};

}  // namespace cluster::etcd
}  // namespace keybell
