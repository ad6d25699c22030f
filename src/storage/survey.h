#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/disk.h"
#include "storage/manifest.h"

namespace keybell {

// Auxiliary fields of our snapshots. A dump names the idle log that it is newer than, and a log's
// base gives the position of its first increment.
inline constexpr std::string_view kAuxSupersedes = "keybell-supersedes";
inline constexpr std::string_view kAuxLogPosition = "keybell-log-position";

// The log that a data folder holds, if any.
struct StoredLog {
  struct Part {
    std::string path;
    FileInfo info;
  };

  static Result<StoredLog> Find(FileSystem& files, const FileNames& names);

  // Differs once anything has been added to the log. Never empty.
  std::string Fingerprint() const;
  uint64_t size() const;

  Manifest manifest;
  bool single_file = false;  // as before Redis 7, without a manifest
  std::vector<Part> parts;
};

// Of the log that a dump supersedes. Nothing if the dump is not ours, or if that part is damaged.
Result<std::optional<std::string>> FingerprintIn(FileSystem& files, const std::string& dump,
                                                 uint64_t size);

// What a data folder holds, and which of it is the newest. Looking changes nothing.
struct Survey {
  enum class Source : uint8_t { kNothing, kDump, kLog };

  static Result<Survey> Take(FileSystem& files, const FileNames& names);

  std::optional<FileInfo> dump;
  StoredLog log;
  Source newest = Source::kNothing;
  // The folder has both, and another program wrote the dump, so that only clocks tell which is
  // newer. The other must then be kept, not overwritten.
  bool judged_by_clock = false;
  // Another program wrote to the log without loading our dump, which must be kept too.
  bool log_ignored_dump = false;
};

}  // namespace keybell
