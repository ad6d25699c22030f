#include "base/log.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <sstream>

namespace keybell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;

TEST(Log, WritesOnlyFromItsLevelUp) {
  LogCapture capture(LogLevel::kVerbose);
  Log(LogLevel::kDebug, "debug");
  Log(LogLevel::kVerbose, "verbose");
  Log(LogLevel::kNotice, "port {}", 6379);
  Log(LogLevel::kWarning, "warning");
  SetLogLevel(LogLevel::kNothing);
  Log(LogLevel::kWarning, "unseen");
  EXPECT_THAT(capture.Take(), ElementsAre("- verbose", "* port 6379", "# warning"));
}

TEST(Log, EscapesControlBytesAndCutsLongMessages) {
  LogCapture capture;
  Log(LogLevel::kNotice, "{}", std::string("a\r\n\x1b[2J\x7f\x9b\0", 10));
  Log(LogLevel::kNotice, "{}", std::string(100000, 'x'));
  EXPECT_THAT(capture.Take(), ElementsAre(R"(* a\x0d\x0a\x1b[2J\x7f\x9b\x00)",
                                          "* " + std::string(kMaxLogMessage, 'x') + "..."));
}

TEST(Log, LimitsEachCallSiteAndCountsWhatItLeftOut) {
  LogCapture capture;
  for (int i = 0; i < 1000; ++i) Log(LogLevel::kWarning, "{}", i);
  EXPECT_EQ(capture.Take().size(), kLogBurst);
  Log(LogLevel::kNotice, "{}", "elsewhere");
  FlushLog();
  EXPECT_THAT(capture.Take(),
              ElementsAre("* elsewhere", "# Log lines left out: 950, the first being: 50"));
}

std::string Contents(const std::string& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// These use the real output, so each runs in a fresh process.
class LogDeathTest : public testing::Test {
 protected:
  LogDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

[[noreturn]] void LogAroundARename(const std::string& path) {
  SetLogLevel(LogLevel::kNotice);
  std::ofstream(path) << "earlier\n";
  const bool opened = SetLogFile(path).ok();
  Log(LogLevel::kNotice, "one");
  FlushLog();
  std::rename(path.c_str(), (path + ".1").c_str());
  Log(LogLevel::kWarning, "two");
  FlushLog();
  std::fputs((Contents(path + ".1") + "|" + Contents(path)).c_str(), stderr);
  std::remove(path.c_str());
  std::remove((path + ".1").c_str());
  std::exit(opened ? 0 : 1);
}

TEST_F(LogDeathTest, AppendsToItsFileAndSurvivesARename) {
  const std::string start = "[0-9]+:M [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8}\\.[0-9]{3} ";
  EXPECT_EXIT(LogAroundARename(fmt::format("{}keybell-{}.log", testing::TempDir(), getpid())),
              testing::ExitedWithCode(0),
              MatchesRegex("earlier\n" + start + "\\* one\n\\|" + start + "# two\n"));
}

// Logs more than the pipe and the queue hold.
[[noreturn]] void LogIntoAPipe(bool reader_gone) {
  alarm(60);
  SetLogLevel(LogLevel::kNotice);
  std::fflush(stdout);  // Or exit would send what GoogleTest printed into the pipe.
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0 || dup2(ends[1], STDOUT_FILENO) < 0) std::exit(1);
  if (reader_gone) close(ends[0]);
  const std::string text(kMaxLogMessage, 'x');
  for (int line = 0; line < 3000; ++line) Log({LogLevel::kNotice, __FILE__, line}, "{}", text);
  FlushLog();
  std::exit(0);
}

TEST_F(LogDeathTest, APipeThatNobodyReadsStopsNeitherCallersNorExit) {
  EXPECT_EXIT(LogIntoAPipe(false), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(LogIntoAPipe(true), testing::ExitedWithCode(0), "");
}

TEST(Log, SaysWhyItsFileCannotBeOpened) {
  EXPECT_THAT(std::string(SetLogFile(testing::TempDir()).message()), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace keybell
