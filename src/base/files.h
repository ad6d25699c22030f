#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace keybell {

// Storage reaches the disk only through these two, so that tests can make it fail, tear and forget.
// An error names the file and the cause. Both may be used from several threads at once.

class File {
 public:
  virtual ~File() = default;

  // Fills all of `to`.
  virtual Status Read(uint64_t offset, std::span<char> to) = 0;
  // Writes the pieces end to end. After an error, any first part of them may have been written.
  virtual Status Write(uint64_t offset, std::span<const std::string_view> pieces) = 0;
  // Sets space aside up to `size`, without making the file longer.
  virtual Status Reserve(uint64_t size) = 0;
  // Also gives back what was set aside.
  virtual Status Truncate(uint64_t size) = 0;
  // Has the disk start on what was written, without waiting for it.
  virtual void StartSync() = 0;
  // What was written before the call survives a power cut. The file's name may not.
  virtual Status Sync() = 0;

  Status Write(uint64_t offset, std::string_view bytes) { return Write(offset, {&bytes, 1}); }
};

struct FileInfo {
  uint64_t size;
  int64_t modified_micros;
  bool is_folder;
};

// Paths are relative to the data folder, which is ".". What it creates only the owner can read.
class FileSystem {
 public:
  enum class Mode : uint8_t { kRead, kUpdate, kCreateEmpty };

  virtual ~FileSystem() = default;

  virtual Result<std::shared_ptr<File>> Open(const std::string& path, Mode mode) = 0;
  // Nothing if there is no such file.
  virtual Result<std::optional<FileInfo>> Stat(const std::string& path) = 0;
  virtual Result<std::vector<std::string>> List(const std::string& folder) = 0;

  // These survive a power cut only once their folder has been synced.
  virtual Status Rename(const std::string& from, const std::string& to) = 0;
  virtual Status Remove(const std::string& path) = 0;
  // It may exist already.
  virtual Status MakeFolder(const std::string& path) = 0;
  virtual Status SyncFolder(const std::string& path) = 0;

  // Keeps other processes from locking the data folder for as long as this lives.
  virtual Status Lock() = 0;
};

// On the working directory.
std::unique_ptr<FileSystem> MakePosixFileSystem();

}  // namespace keybell
