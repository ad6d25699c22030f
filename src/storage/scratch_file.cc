#include "storage/scratch_file.h"

#include <utility>

#include "storage/aux_fields.h"

namespace keybell {

Result<std::unique_ptr<ScratchFile>> ScratchFile::Create(const Disk& disk) {
  // Servers that keep nothing may share a folder.
  std::string name = fmt::format("{}sync-{}.rdb", FileNames::kTemporary, NewId());
  KB_TRY(auto file, disk.files.Open(name, FileSystem::Mode::kCreateEmpty));
  KB_TRY(disk.files.Remove(name));
  return std::make_unique<ScratchFile>(disk.snapshot_worker, std::move(file), std::move(name));
}

// Closing frees all its blocks, which takes too long for the command thread.
ScratchFile::~ScratchFile() {
  closer_.Post([file = std::move(file_)] { return Ok(); }, [](const Status&) {});
}

Status ScratchFile::Append(std::string_view bytes) {
  KB_TRY(file_->Write(size_, bytes));
  size_ += bytes.size();
  return Ok();
}

}  // namespace keybell
