#include "support/server_fixture.h"

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using WritePath = ServerFixture;

TEST_F(WritePath, AWriteThatChangesNothingRaisesNothing) {
  EXPECT_THAT(EventsOf("DEL missing"), IsEmpty());
}

TEST_F(WritePath, OverwritingAnOverdueKeyExpiresItFirst) {
  EXPECT_THAT(EventsOf("SET k old PX 10"), ElementsAre("set k", "expire k"));
  Skip(11);
  EXPECT_THAT(EventsOf("SET k new"), ElementsAre("expired k", "set k"));
  EXPECT_EQ(Run("GET k"), "new");
}

}  // namespace
}  // namespace keybell
