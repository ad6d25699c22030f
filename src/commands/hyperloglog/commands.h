#pragma once

#include <cstddef>

#include "engine/command_table.h"
#include "engine/settings.h"

namespace keybell {

// PFADD, PFCOUNT and PFMERGE, with their setting.
class HyperLogLogCommands {
 public:
  HyperLogLogCommands(CommandTable& table, Settings& settings);
  HyperLogLogCommands(const HyperLogLogCommands&) = delete;
  HyperLogLogCommands& operator=(const HyperLogLogCommands&) = delete;

 private:
  static constexpr size_t kUsualSparseSize = 3000;

  Status Add(Call& call);
  Status Merge(Call& call);

  size_t max_sparse_size_ = kUsualSparseSize;
};

}  // namespace keybell
