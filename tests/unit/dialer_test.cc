#include "net/dialer.h"

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <optional>
#include <string>
#include <utility>

#include "engine/engine.h"
#include "net/sockets.h"
#include "net/tls/tls.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class Dialing : public testing::Test {
 protected:
  Dialing() : listener_(*ListenOnTcp("127.0.0.1", 0, 0)) {
    sockaddr_in address{};
    socklen_t size = sizeof(address);
    getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port_ = ntohs(address.sin_port);
  }

  Result<Socket> Connect(const std::string& host) {
    Dial dial(dialer_, {host, port_});
    for (;; loop_.Turn(true)) {
      KB_TRY(std::optional<Socket> socket, dial.Advance());
      if (socket) return *std::move(socket);
    }
  }
  void SetSource(std::string_view address) {
    ASSERT_TRUE(engine_.settings().Find("bind-source-addr")->value.set(address).ok());
  }

  FakeClock clock_;
  Engine engine_{clock_, 1};
  EventLoop loop_;
  Tls tls_{engine_};
  Dialer dialer_{loop_, engine_, tls_};
  Descriptor listener_;
  int port_;
};

TEST_F(Dialing, ReachesAHostByName) {
  const Result<Socket> socket = Connect("localhost");
  ASSERT_TRUE(socket.ok()) << socket.message();
  EXPECT_EQ(PeerOf(socket->descriptor.get()).address, "127.0.0.1:" + std::to_string(port_));
}

TEST_F(Dialing, LeavesFromTheSourceAddress) {
  SetSource("::1");
  EXPECT_EQ(Connect("127.0.0.1").message(), "cannot reach 127.0.0.1 from bind-source-addr ::1");
  SetSource("127.0.0.2");
  const Result<Socket> socket = Connect("127.0.0.1");
  ASSERT_TRUE(socket.ok()) << socket.message();
  EXPECT_THAT(PeerOf(socket->descriptor.get()).local_address, StartsWith("127.0.0.2:"));
}

TEST_F(Dialing, SaysWhyItFailed) {
  shutdown(listener_.get(), SHUT_RDWR);
  EXPECT_THAT(Connect("127.0.0.1").message(), HasSubstr("Connection refused"));
}

TEST_F(Dialing, GivesUpOnAHostThatDoesNotAnswer) {
  const Result<Socket> fills_the_backlog = Connect("127.0.0.1");
  ASSERT_TRUE(fills_the_backlog.ok());
  Dial dial(dialer_, {"127.0.0.1", port_});
  ASSERT_TRUE(dial.Advance().ok());
  loop_.Turn(false);
  clock_.steady = dial.wake().steady;
  EXPECT_THAT(dial.Advance().message(), HasSubstr("timed out"));
}

TEST_F(Dialing, CanBeCancelledDuringTheLookUp) {
  std::optional<Dial> dial(std::in_place, dialer_, Dial::Target{"localhost", port_});
  dial.reset();
  loop_.Turn(true);
  EXPECT_FALSE(Descriptor(accept(listener_.get(), nullptr, nullptr)));
}

}  // namespace
}  // namespace keybell
