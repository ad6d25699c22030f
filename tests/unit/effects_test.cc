#include <string>

#include "engine/engine.h"
#include "support/server_fixture.h"

namespace keybell {
namespace {

// What needs a clock that stands still. tests/test_replay.py has the rest.
class Effects : public ServerFixture {
 protected:
  Effects() {
    journal().Switch(true);
    LogOf("SET first 1");
  }

  Journal& journal() { return engine().journal(); }

  // The words that a command adds to the log.
  std::string LogOf(std::string_view line) {
    journal().TakePending();
    Run(line);
    std::string words;
    for (std::string_view rest = journal().pending(); !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find("\r\n"));
      if (word[0] != '*' && word[0] != '$') words.append(words.empty() ? "" : " ").append(word);
      rest.remove_prefix(word.size() + 2);
    }
    return words;
  }
};

TEST_F(Effects, DeadlinesAreAbsolute) {
  EXPECT_EQ(LogOf("SET k v NX EX 1"), "SET k v PXAT 1800000001000");
  EXPECT_EQ(LogOf("EXPIRE k 2 GT"), "PEXPIREAT k 1800000002000");
  EXPECT_EQ(LogOf("EXPIRE k 1 GT"), "");
  EXPECT_EQ(LogOf("EXPIRE k 0"), "DEL k");
}

TEST_F(Effects, ADeadlineThatIsKeptInItsLastMillisecondDeletesNothing) {
  Run("SET k v PX 5");
  Run("HSETEX h PX 5 FIELDS 1 f 1");
  Skip(5);
  EXPECT_EQ(LogOf("SET k w KEEPTTL"), "SET k w PXAT 1800000000005");
  EXPECT_EQ(LogOf("HINCRBYFLOAT h f 1"), "HSETEX h PXAT 1800000000005 FIELDS 1 f 2");
}

TEST_F(Effects, AnOverdueKeyIsDeletedBeforeTheCommandThatMeetsIt) {
  Run("SET k 7 PX 5");
  Skip(6);
  EXPECT_EQ(LogOf("INCREX k"), "MULTI DEL k SET k 1 EXEC");
}

TEST_F(Effects, AReplayStoresDeadlinesThatHavePassed) {
  engine().keyspace().KeepOverdue(true);
  Run("SET a 1 PXAT 7");
  Run("MSETEX 1 b 1 PXAT 7");
  Run("HSETEX h PXAT 7 FIELDS 2 f 1 g 1");
  Run("HPEXPIREAT h 8 FIELDS 1 g");
  EXPECT_EQ(Run("PEXPIRETIME a"), "7");
  EXPECT_EQ(Run("PEXPIRETIME b"), "7");
  EXPECT_EQ(Run("HPEXPIRETIME h FIELDS 2 f g"), "[7 8]");
}

TEST_F(Effects, ACountIsNotCachedWhileNothingMayBeWritten) {
  Run("PFADD h a b");
  engine().keyspace().PauseExpiry(Keyspace::Pause::kDisk, true);
  EXPECT_EQ(LogOf("PFCOUNT h"), "");
  EXPECT_EQ(Run("PFCOUNT h"), "2");
  engine().keyspace().PauseExpiry(Keyspace::Pause::kDisk, false);
  EXPECT_EQ(LogOf("PFCOUNT h"), "PFCOUNT h");
}

}  // namespace
}  // namespace keybell
