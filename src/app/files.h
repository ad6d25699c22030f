#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace keybell {

// For config and ACL files, which are neither read nor written past 16 MB. An error gives the cause
// alone, without the path.

Result<std::string> ReadFile(const std::string& path);
Result<std::string> ReadStandardInput();

// In order of their names, from `directory` if the pattern is relative. A pattern without wildcards
// gives itself, whether or not it exists.
Result<std::vector<std::string>> MatchFiles(const std::string& directory,
                                            const std::string& pattern);

// Replaces the file, or the one that a link leads to, so that a crash leaves the old content or the
// new. Mode and owner are kept; a new file is its owner's alone.
Status ReplaceFile(const std::string& path, std::string_view content);

}  // namespace keybell
