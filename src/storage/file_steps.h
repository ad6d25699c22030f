#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.h"
#include "storage/survey.h"

namespace keybell {

// Changes to the data folder that take several steps, in an order that is safe at any crash. Each
// is on disk when it returns.

// Where a file is written before it gets this name.
std::string TemporaryPathFor(const std::string& path);
Status CommitTemporary(FileSystem& files, const std::string& path);
Status ReplaceFile(FileSystem& files, const std::string& path, std::string_view text);

// Renames a file or folder to a free name with ".kept" in it, if it exists, and logs why.
Status KeepAside(FileSystem& files, const std::string& path, std::string_view reason);

// A process that was killed leaves its last writes unsynced, and its last renames too. Call this
// before anything comes to depend on a log that is not being written.
Status SyncStoredLog(FileSystem& files, const FileNames& names, const StoredLog& log);

// Ends a log at an offset in one of its parts. What is cut off goes into files beside them first.
Status CutLog(FileSystem& files, StoredLog& log, size_t part, uint64_t offset);

}  // namespace keybell
