#pragma once

#include <cstdint>

#include "engine/command_table.h"
#include "engine/settings.h"

namespace keybell {

// What a new filter is to be like.
struct BloomOptions {
  static constexpr int64_t kMaxCapacity = int64_t{1} << 30;
  static constexpr int64_t kMaxExpansion = 32768;

  double error_rate = 0.01;
  int64_t capacity = 100;
  int64_t expansion = 2;  // 0 makes it non-scaling too
  bool non_scaling = false;
};

// The BF commands, with the settings that give new filters their defaults.
class BloomCommands {
 public:
  BloomCommands(CommandTable& table, Settings& settings);
  BloomCommands(const BloomCommands&) = delete;
  BloomCommands& operator=(const BloomCommands&) = delete;

 private:
  Status Reserve(Call& call);
  Status Add(Call& call);
  Status AddMany(Call& call);
  Status Insert(Call& call);

  BloomOptions defaults_;
};

void AddBloomQueryCommands(CommandTable& table);
void AddBloomChunkCommands(CommandTable& table);

}  // namespace keybell
