#pragma once

#include "engine/engine.h"
#include "storage/disk.h"

namespace keybell {

// Verifies the dump and the log of a data folder by loading each into an empty engine, and logs
// what it finds. With `repair`, a damaged log is cut at the damage, and what is cut off is kept.
Status CheckFolder(Engine& engine, FileSystem& files, const FileNames& names, bool repair);

}  // namespace keybell
