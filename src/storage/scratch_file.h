#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "storage/disk.h"

namespace keybell {

// A file in the data folder that has no name, so that it cannot outlast the process. It holds a
// snapshot on its way to a replica, or from a primary.
class ScratchFile {
 public:
  static Result<std::unique_ptr<ScratchFile>> Create(const Disk& disk);
  ScratchFile(Worker& closer, std::shared_ptr<File> file, std::string former_name)
      : closer_(closer), file_(std::move(file)), former_name_(std::move(former_name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::shared_ptr<File>& file() const { return file_; }
  const std::string& former_name() const { return former_name_; }
  uint64_t size() const { return size_; }
  void set_size(uint64_t size) { size_ = size; }
  Status Append(std::string_view bytes);

 private:
  Worker& closer_;
  std::shared_ptr<File> file_;
  std::string former_name_;
  uint64_t size_ = 0;
};

}  // namespace keybell
