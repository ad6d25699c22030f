#include "replication/download.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace keybell {

Result<Download> Download::Begin(std::string_view heading, const Disk& disk) {
  constexpr std::string_view kMarked = "$EOF:";
  constexpr size_t kMarkSize = 40;
  Download download;
  if (heading.starts_with(kMarked) && heading.size() == kMarked.size() + kMarkSize) {
    download.mark_ = heading.substr(kMarked.size());
  } else if (heading.starts_with('$')) {
    download.total_ = ParseUnsigned(heading.substr(1));
  }
  if (download.mark_.empty() && !download.total_) {
    return Error("it sent {} in place of a snapshot", Quote(heading));
  }
  KB_TRY(download.file_, ScratchFile::Create(disk));
  return download;
}

Result<bool> Download::Take(InputBuffer& input) {
  std::string_view bytes = input.view();
  bool last = false;
  if (total_) {
    bytes = bytes.substr(0, *total_ - file_->size());
    last = file_->size() + bytes.size() == *total_;
  } else {
    // After the mark, the primary sends nothing until it has had a report.
    last = bytes.ends_with(mark_);
    bytes.remove_suffix(std::min(bytes.size(), mark_.size()));
  }
  if (!bytes.empty()) KB_TRY(file_->Append(bytes));
  input.Consume(bytes.size() + (last ? mark_.size() : 0));
  return last;
}

}  // namespace keybell
