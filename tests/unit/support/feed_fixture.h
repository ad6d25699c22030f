#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/feed_text.h"
#include "support/server_fixture.h"

namespace keybell {

// A server without storage, for a feed named "f".
class FeedFixture : public ServerFixture {
 protected:
  FeedFixture() { Configure("feeds-without-log", "yes"); }

  void Create(std::string_view options) {
    ASSERT_EQ(Run(fmt::format("FEED.CREATE f {}", options)), "OK");
  }
  std::vector<FeedRecord> Records(std::string_view feed = "f") { return RecordsOf(engine(), feed); }
  // The records that are new since the last call, from the event's name on.
  std::vector<std::string> Take() {
    std::vector<std::string> texts;
    for (const auto& [id, fields] : Records()) {
      const int64_t seq = std::stoll(fields.substr(fields.find('=') + 1));
      if (seq > taken_) texts.push_back(fields.substr(fields.find("event=") + 6));
      taken_ = std::max(taken_, seq);
    }
    return texts;
  }
  std::vector<std::string> RecordsFor(std::string_view line) {
    Take();
    EXPECT_THAT(Run(line), testing::Not(testing::StartsWith("-ERR"))) << line;
    return Take();
  }
  int64_t Figure(std::string_view name, std::string_view feed = "f") {
    return std::stoll(WordAfter(name, Run(fmt::format("FEED.INFO {}", feed))));
  }

 private:
  int64_t taken_ = 0;
};

}  // namespace keybell
