// Any header for BF.LOADCHUNK gives an error, or a filter that keeps what is added to it and can be
// copied in chunks. What follows a mark in the input is a chunk of its bits.

#include <string>

#include "support/bounded_server.h"
#include "support/target.h"

namespace keybell {
namespace {

struct BloomTarget final : FuzzTarget {
  BloomTarget() {
    EXPECT_EQ(server.stored().Start(), "");
    server.Settle();
  }

  void Check(std::string_view input) override {
    Use(input);
    server.Run({"DEL", "k", "copy"});
  }

  void Use(std::string_view input) {
    constexpr size_t kLargestWalked = 100'000;
    if (server.Run({"BF.LOADCHUNK", "k", "1", std::string(TakeUntil(input, "<bits>"))}) != "OK") {
      EXPECT_EQ(server.Run({"EXISTS", "k"}), "0");
      return;
    }
    server.Run({"BF.LOADCHUNK", "k", std::to_string(1 + input.size()), std::string(input)});
    for (const char* item : {"a", "b", "c", "d", "e", "f"}) {
      if (server.Run({"BF.ADD", "k", item}).starts_with('-')) continue;
      EXPECT_EQ(server.Run({"BF.EXISTS", "k", item}), "1");
    }
    server.Run({"BF.INFO", "k"});
    if (std::stoull(server.Run({"MEMORY", "USAGE", "k"})) > kLargestWalked) return;
    CopyInChunks();
    EXPECT_EQ(server.Run({"DUMP", "copy"}), server.Run({"DUMP", "k"}));
    server.CheckValues();
  }

  void CopyInChunks() {
    for (std::string cursor = "0";;) {
      const std::string reply = server.Run({"BF.SCANDUMP", "k", cursor});
      std::string_view chunk = std::string_view(reply).substr(1, reply.size() - 2);
      cursor = TakeUntil(chunk, " ");
      if (cursor == "0") return;
      EXPECT_EQ(server.Run({"BF.LOADCHUNK", "copy", cursor, std::string(chunk)}), "OK");
    }
  }

  BoundedServer server{{{"appendonly", "no"}, {"save", ""}}};
};

const bool kAdded = AddTarget<BloomTarget>("bloom", 1000);

}  // namespace
}  // namespace keybell
