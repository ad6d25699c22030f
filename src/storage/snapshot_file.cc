#include "storage/snapshot_file.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/checksum.h"
#include "rdb/writer.h"

namespace keybell {
namespace {

// Left to pile up, unwritten pages would stall the log's syncs when they all go out at once.
constexpr uint64_t kStartSyncEvery = kMiB;
constexpr uint64_t kSyncEvery = 32 * kMiB;
constexpr uint64_t kCopySize = kMiB;

}  // namespace

Status SnapshotFile::AppendTo(Output& output, const std::string& path, std::string_view bytes) {
  if (!output.file) {
    KB_TRY(output.file, files_.Open(path, FileSystem::Mode::kCreateEmpty));
  }
  KB_TRY(output.file->Write(output.size, bytes));
  output.size += bytes.size();
  return Ok();
}

Status SnapshotFile::Append(std::string_view bytes) {
  KB_TRY(AppendTo(main_, path_, bytes));
  checksum_ = Crc64(bytes, checksum_);
  if (!durable_) return Ok();
  const auto has_passed = [&](uint64_t step) {
    return main_.size / step > (main_.size - bytes.size()) / step;
  };
  if (has_passed(kStartSyncEvery)) main_.file->StartSync();
  return has_passed(kSyncEvery) ? main_.file->Sync() : Ok();
}

Status SnapshotFile::Spill(std::string_view bytes) {
  const bool is_new = !spill_.file;
  KB_TRY(AppendTo(spill_, spill_path(), bytes));
  // Without a name, it cannot outlast a crash.
  return is_new ? files_.Remove(spill_path()) : Ok();
}

Status SnapshotFile::AppendSpill() {
  std::string bytes;
  for (uint64_t offset = 0; offset < spill_.size; offset += bytes.size()) {
    bytes.resize(std::min(kCopySize, spill_.size - offset));
    KB_TRY(spill_.file->Read(offset, bytes));
    KB_TRY(Append(bytes));
  }
  spill_ = {};
  return Ok();
}

// The checksum is linear: it changes by that of the difference, which is zeros after the header.
Status SnapshotFile::ChangeVersion(int version) {
  std::string header;
  std::string difference;
  AppendRdbHeader(header, version);
  AppendRdbHeader(difference, kRdbVersion);
  for (size_t i = 0; i < header.size(); ++i) difference[i] ^= header[i];
  uint64_t change = Crc64(difference);
  const std::string zeros(64 * kKiB, '\0');
  for (uint64_t offset = header.size(); offset < main_.size; offset += zeros.size()) {
    change = Crc64(std::string_view(zeros).substr(0, main_.size - offset), change);
  }
  checksum_ ^= change;
  return main_.file->Write(0, header);
}

Status SnapshotFile::Finish(int version) {
  if (spill_.file) KB_TRY(AppendSpill());
  std::string end;
  AppendRdbEnd(end);
  KB_TRY(Append(end));
  if (version != kRdbVersion) KB_TRY(ChangeVersion(version));
  char checksum[sizeof(checksum_)];
  Store(checksum, checksum_);
  KB_TRY(Append({checksum, sizeof(checksum)}));
  const std::shared_ptr<File> file = std::move(main_.file);
  return durable_ ? file->Sync() : Ok();
}

void SnapshotFile::Abandon() {
  main_ = spill_ = {};
  // Whatever stays is overwritten by the next snapshot.
  static_cast<void>(files_.Remove(path_));
  static_cast<void>(files_.Remove(spill_path()));
}

}  // namespace keybell
