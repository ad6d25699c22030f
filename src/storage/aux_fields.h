#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/files.h"
#include "rdb/reader.h"

namespace keybell {

// The auxiliary fields by which our snapshots say how a dump and a log are related.
// docs/file-formats.md has their contents.
inline constexpr std::string_view kAuxSupersedes = "keybell-supersedes";
inline constexpr std::string_view kAuxDumpId = "keybell-dump-id";
inline constexpr std::string_view kAuxFollows = "keybell-follows";
inline constexpr std::string_view kAuxLogId = "keybell-log-id";
inline constexpr std::string_view kAuxLogPosition = "keybell-log-position";

// Where the data stands in a replication stream: as a dump's field, and as the start of a log's
// last note.
inline constexpr std::string_view kAuxBookmark = "keybell-stream";
inline constexpr std::string_view kBookmarkNote = "keybell-stream ";

std::string NewId();
// Empty if there is no such field.
std::string_view AuxField(const RdbHeader& header, std::string_view name);
Status CheckIsUnderstood(const std::string& path, const RdbHeader& header);
// It has no fields if the file is not a snapshot that can be read.
Result<RdbHeader> HeaderOf(FileSystem& files, const std::string& path, uint64_t size);

}  // namespace keybell
