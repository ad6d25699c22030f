#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/worker.h"

namespace keybell {

// All that storage needs of the outside world. The log has a worker of its own, so that no snapshot
// holds up its syncs.
struct Disk {
  FileSystem& files;
  Worker& log_worker;
  Worker& snapshot_worker;
};

// What the files in the data folder are called.
struct FileNames {
  // Starts the name of a file that is still being written.
  static constexpr std::string_view kTemporary = "temp-";

  std::string InLogFolder(const std::string& name) const { return log_folder + "/" + name; }
  std::string manifest() const { return InLogFolder(log + ".manifest"); }

  std::string dump = "dump.rdb";
  std::string log_folder = "appendonlydir";
  // The stem of the log's files. Before Redis 7 it was the one log file, beside the dump.
  std::string log = "appendonly.aof";
};

}  // namespace keybell
