#pragma once

#include <string>
#include <string_view>

namespace keybell {

class Feed;

// What the log and snapshots say of feeds besides their streams. docs/file-formats.md has the
// forms.

// Each is the name of a snapshot's field, and the first word of a note.
inline constexpr std::string_view kFeedsMark = "keybell-requires-feeds";
inline constexpr std::string_view kPartitionsMark = "keybell-requires-partitions";

std::string DefinitionNote(const Feed& feed);
bool IsDefinitionNote(std::string_view note);
std::string TrimNote(const Feed& feed);
std::string DropNote(const Feed& feed);
std::string PartitionNote(const Feed& feed);

}  // namespace keybell
