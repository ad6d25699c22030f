#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "engine/client.h"
#include "support/server_fixture.h"

namespace keybell {

// For tests of CLIENT and of tracking.
class ClientFixture : public ServerFixture {
 protected:
  Session Tracked(std::string_view options = "") {
    Session session = Connect();
    session.Run("HELLO 3");
    EXPECT_EQ(session.Run(fmt::format("CLIENT TRACKING on {}", options)), "OK");
    return session;
  }
  std::string Listed(const Session& session) {
    return Run(fmt::format("CLIENT LIST ID {}", session.client().id));
  }
};

}  // namespace keybell
