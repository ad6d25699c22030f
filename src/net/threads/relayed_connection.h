#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "net/byte_stream.h"
#include "net/connection.h"
#include "net/threads/mail.h"
#include "resp/request_outline.h"

namespace keybell {

// A connection whose socket an I/O thread has. Output stays in the client's queue until it is
// reported sent, and input joins the client's as it is reported, so limits and figures see both.
class RelayedConnection final : public Connection {
 public:
  // What the connections of one thread share.
  struct Relay {
    Orders orders;  // of this turn
    std::unordered_map<uint64_t, RelayedConnection*> connections;
  };

  RelayedConnection(Relay& relay, Socket socket, Clients& clients, Client& client,
                    ReadyQueue& ready);
  ~RelayedConnection() override;

  void OnSent(const Reports::Sent& report);
  // With `pinned`, a request of the client is running, so its input must not move.
  void OnReceived(const Reports::Received& report, std::string_view bytes,
                  RequestOutline::Marks marks, bool pinned);

 private:
  void Read() override;
  void Write() override;
  void Want(Readiness wanted) override;

  // Whether nothing depends on hearing soon that the output which is lent has been sent.
  bool IsLoanRoutine() const;
  Orders::Read NextRead();
  void CopyIn(std::string_view bytes);

  Relay& relay_;
  uint64_t lent_end_ = 0;  // as Client::output_end counts
  bool reading_ = false;
  std::string put_aside_;  // what came while its input was pinned
};

}  // namespace keybell
