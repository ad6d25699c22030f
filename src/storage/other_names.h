#pragma once

#include "storage/survey.h"

namespace keybell {

// Starting beside data under other names would look like data loss, and could become it.
// Beside a dump, other dumps are taken for copies, and so are other logs beside a log.
Status CheckNothingIsOverlooked(FileSystem& files, const FileNames& names, const Survey& survey);

}  // namespace keybell
