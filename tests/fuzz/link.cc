// A replica takes any bytes from its primary. It ends with sound values, and can start again.
// The input may hold <cut> where a read ends, and <wait> where a second passes. One that starts
// with no reply is taken as the stream after an empty snapshot.

#include <string>

#include "engine/engine.h"
#include "support/bounded_server.h"
#include "support/seeds.h"
#include "support/simulated_network.h"
#include "support/target.h"

namespace keybell {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kEmptySync =
    "+OK\r\n+OK\r\n+OK\r\n+FULLRESYNC 0123456789012345678901234567890123456789 0\r\n"
    "$18\r\nREDIS0011\xff\0\0\0\0\0\0\0\0"sv;

void Deliver(BoundedServer& replica, std::string_view bytes) {
  Client* const link = replica.stored().network().link();
  if (link == nullptr || replica.engine().stopping()) return;
  Clients& clients = replica.engine().clients();
  if (!bytes.empty()) {
    CopyTo(link->input.Reserve(bytes.size()), bytes);
    clients.Received(*link, bytes.size());
  }
  replica.Settle();
  replica.TakeOutput(*link);
  if (link->state == Client::State::kDropped) clients.Disconnect(*link);
}

struct LinkTarget final : FuzzTarget {
  void Check(std::string_view input) override {
    BoundedServer replica(
        {{"replicaof", "primary 7000"}, {"notify-keyspace-events", "KEA"}, {"save", ""}});
    EXPECT_EQ(replica.stored().Start(), "");
    replica.Settle();
    if (!input.starts_with('+') && !input.starts_with('-')) Deliver(replica, kEmptySync);
    while (!input.empty()) {
      std::string_view second = TakeUntil(input, "<wait>");
      while (!second.empty()) Deliver(replica, Expand(TakeUntil(second, "<cut>")));
      replica.Advance(1000);
    }
    replica.CheckValues();
    replica.CheckRestart();
    if (replica.engine().stopping()) return;
    replica.Run({"INFO", "replication"});
    EXPECT_EQ(replica.Run({"REPLICAOF", "NO", "ONE"}), "OK");
    replica.Advance(1000);
    replica.CheckValues();
  }
};

const bool kAdded = AddTarget<LinkTarget>("link", 40);

}  // namespace
}  // namespace keybell
