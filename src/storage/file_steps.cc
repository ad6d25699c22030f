#include "storage/file_steps.h"

#include "base/bytes.h"
#include "base/log.h"

namespace keybell {
namespace {

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

Result<std::string> FreeName(FileSystem& files, const std::string& stem) {
  for (int number = 1;; ++number) {
    std::string name = number == 1 ? stem : fmt::format("{}-{}", stem, number);
    KB_TRY(const auto taken, files.Stat(name));
    if (!taken) return name;
  }
}

Status CutFile(FileSystem& files, StoredLog::Part& part, uint64_t offset) {
  if (part.info.size == offset) return Ok();
  KB_TRY(const auto file, files.Open(part.path, FileSystem::Mode::kUpdate));
  KB_TRY(const std::string side_path,
         FreeName(files, fmt::format("{}.cut-at-{}", part.path, offset)));
  KB_TRY(const auto side, files.Open(side_path, FileSystem::Mode::kCreateEmpty));
  std::string bytes;
  for (uint64_t at = offset; at < part.info.size; at += bytes.size()) {
    bytes.resize(std::min<uint64_t>(kMiB, part.info.size - at));
    KB_TRY(file->Read(at, bytes));
    KB_TRY(side->Write(at - offset, bytes));
  }
  KB_TRY(side->Sync());
  KB_TRY(files.SyncFolder(FolderOf(side_path)));
  KB_TRY(file->Truncate(offset));
  KB_TRY(file->Sync());
  Log(LogLevel::kWarning, "Cut {} bytes off the end of {}; they are kept in {}",
      std::exchange(part.info.size, offset) - offset, part.path, side_path);
  return Ok();
}

}  // namespace

std::string TemporaryPathFor(const std::string& path) {
  return std::string(path).insert(path.rfind('/') + 1, FileNames::kTemporary);
}

Status CommitTemporary(FileSystem& files, const std::string& path) {
  if (Status renamed = files.Rename(TemporaryPathFor(path), path); !renamed.ok()) {
    static_cast<void>(files.Remove(TemporaryPathFor(path)));
    return renamed;
  }
  return files.SyncFolder(FolderOf(path));
}

Status ReplaceFile(FileSystem& files, const std::string& path, std::string_view text) {
  KB_TRY(const auto file, files.Open(TemporaryPathFor(path), FileSystem::Mode::kCreateEmpty));
  KB_TRY(file->Write(0, text));
  KB_TRY(file->Sync());
  return CommitTemporary(files, path);
}

Status KeepAside(FileSystem& files, const std::string& path, std::string_view reason) {
  KB_TRY(const auto info, files.Stat(path));
  if (!info) return Ok();
  KB_TRY(const std::string kept, FreeName(files, path + ".kept"));
  KB_TRY(files.Rename(path, kept));
  Log(LogLevel::kWarning, "Keeping {} as {}, since {}; delete it when you no longer want it", path,
      kept, reason);
  return files.SyncFolder(FolderOf(path));
}

Status SyncStoredLog(FileSystem& files, const FileNames& names, const StoredLog& log) {
  for (const StoredLog::Part& part : log.parts) {
    KB_TRY(const auto file, files.Open(part.path, FileSystem::Mode::kRead));
    KB_TRY(file->Sync());
  }
  KB_TRY(const auto folder, files.Stat(names.log_folder));
  if (folder) KB_TRY(files.SyncFolder(names.log_folder));
  return files.SyncFolder(".");
}

// From the last part back, so that the log never has a hole.
Status CutLog(FileSystem& files, StoredLog& log, size_t part, uint64_t offset) {
  for (size_t later = log.parts.size() - 1; later > part; --later) {
    KB_TRY(CutFile(files, log.parts[later], 0));
  }
  return CutFile(files, log.parts[part], offset);
}

}  // namespace keybell
