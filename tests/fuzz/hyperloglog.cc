// Any string, used as a HyperLogLog, gives an error or counts that agree with each other.

#include <string>

#include "support/bounded_server.h"
#include "support/target.h"

namespace keybell {
namespace {

// A dense one has just one valid size, so its registers are repeated until they fill that.
std::string MakeSketch(std::string_view input) {
  constexpr size_t kHeaderSize = 16;
  constexpr size_t kDenseSize = kHeaderSize + 16384 * 6 / 8;
  std::string sketch(input);
  if (input.size() <= kHeaderSize + 1 || input[4] != '\0') return sketch;
  while (sketch.size() < kDenseSize) sketch += input.substr(kHeaderSize);
  return sketch.substr(0, kDenseSize);
}

struct HyperLogLogTarget final : FuzzTarget {
  HyperLogLogTarget() { EXPECT_EQ(server.stored().Start(), ""); }

  void Check(std::string_view input) override {
    Use(input);
    server.Run({"DEL", "k", "merged"});
  }

  void Use(std::string_view input) {
    server.Run({"SET", "k", MakeSketch(input)});
    const std::string count = server.Run({"PFCOUNT", "k", "absent"});
    const bool sound = !count.starts_with("-WRONGTYPE") && !count.starts_with("-INVALIDOBJ");
    EXPECT_EQ(server.Run({"PFMERGE", "merged", "k"}), sound ? "OK" : count);
    if (sound) {
      EXPECT_EQ(server.Run({"PFCOUNT", "merged"}), count);
    }
    server.Run({"PFCOUNT", "k"});

    const std::string element(input);
    server.Run({"PFADD", "k", "a", "b", element});
    if (!sound) return;
    EXPECT_EQ(server.Run({"PFADD", "k", element, "b", "a"}), "0");
    server.Run({"PFADD", "merged", "b", element, "a"});
    EXPECT_EQ(server.Run({"PFCOUNT", "merged"}), server.Run({"PFCOUNT", "k", "absent"}));
  }

  BoundedServer server{{{"appendonly", "no"}, {"save", ""}}};
};

const bool kAdded = AddTarget<HyperLogLogTarget>("hyperloglog", 150);

}  // namespace
}  // namespace keybell
