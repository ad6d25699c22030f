#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/aux_fields.h"
#include "storage/disk.h"
#include "storage/manifest.h"

namespace keybell {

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
  RdbHeader base{};
  // For a log that another program started, it is derived from the base.
  std::string id;
};

// Of the log that a dump supersedes. Nothing if the dump is not ours, or if that part is damaged.
Result<std::optional<std::string>> FingerprintIn(FileSystem& files, const std::string& dump,
                                                 uint64_t size);

// What a data folder holds, and which of it is the newest. Looking changes nothing.
struct Survey {
  enum class Source : uint8_t { kNothing, kDump, kLog };

  // `log_wanted` decides where nothing else can.
  static Result<Survey> Take(FileSystem& files, const FileNames& names, bool log_wanted);

  // Call once the log has been read, up to `position`. It is `blank` with no key and no command.
  // Returns whether that shows the dump to be the newest after all.
  bool Reconsider(uint64_t position, bool blank);
  // A sentence to end a message about a damaged log, or nothing.
  std::string AdviceOnDump(FileSystem& files, const FileNames& names) const;

  std::optional<FileInfo> dump;
  StoredLog log;
  Source newest = Source::kNothing;
  // The folder has both, and neither says that it is the newer.
  bool judged_by_clock = false;
  // The other may hold data that the newest lacks, so it must be kept, not overwritten.
  bool keep_other = false;
  // The same choice might not be made again once the log has gone on.
  bool keep_dump_at_once = false;

  // Where the dump was taken in this very log.
  uint64_t dump_position = 0;
  bool dump_is_ours_but_unrelated = false;
};

}  // namespace keybell
