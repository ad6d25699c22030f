#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"

namespace keybell {

// The worker's half of a snapshot: the file, its checksum, and a second file for the records that
// turn up while a large one is being written, which are appended last.
class SnapshotFile {
 public:
  static constexpr std::string_view kSpillSuffix = ".spill";

  // With `scratch`, that is written in place of `path`, and never synced.
  SnapshotFile(FileSystem& files, std::string path, std::shared_ptr<File> scratch = nullptr)
      : files_(files), path_(std::move(path)), durable_(!scratch), main_{std::move(scratch)} {}

  Status Append(std::string_view bytes);
  Status Spill(std::string_view bytes);
  // Ends and syncs the file. `version` replaces the one in its header.
  Status Finish(int version);
  // Removes what has been written.
  void Abandon();

  uint64_t size() const { return main_.size; }

 private:
  struct Output {
    std::shared_ptr<File> file;
    uint64_t size = 0;
  };

  std::string spill_path() const { return path_ + std::string(kSpillSuffix); }
  Status AppendTo(Output& output, const std::string& path, std::string_view bytes);
  Status AppendSpill();
  Status ChangeVersion(int version);

  FileSystem& files_;
  std::string path_;
  bool durable_;
  Output main_;
  Output spill_;
  uint64_t checksum_ = 0;
};

}  // namespace keybell
