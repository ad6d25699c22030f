#include "app/files.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/bytes.h"
#include "base/descriptor.h"

namespace keybell {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileSize = 16 * kMiB;

Status SystemError() { return Error(std::strerror(errno)); }
Status TooLong() { return Error("longer than {} bytes", kMaxFileSize); }

Result<std::string> ReadToEnd(int fd) {
  std::string content;
  std::array<char, 4096> buffer;
  while (content.size() <= kMaxFileSize) {
    const ssize_t size = read(fd, buffer.data(), buffer.size());
    if (size < 0) return SystemError();
    if (size == 0) return content;
    content.append(buffer.data(), size);
  }
  return TooLong();
}

Status WriteAndSync(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t size = write(fd, content.data(), content.size());
    if (size < 0) return SystemError();
    content.remove_prefix(size);
  }
  return fsync(fd) == 0 ? Ok() : SystemError();
}

Status CopyPermissions(const char* from, int to) {
  struct stat old{};
  if (stat(from, &old) != 0) return errno == ENOENT ? Ok() : SystemError();
  // Only root may give a file away. If the group cannot be kept either, ours does not get its
  // rights.
  const bool same_group =
      fchown(to, old.st_uid, old.st_gid) == 0 || fchown(to, -1, old.st_gid) == 0;
  return fchmod(to, old.st_mode & (same_group ? 0777 : 0707)) == 0 ? Ok() : SystemError();
}

}  // namespace

Result<std::string> ReadFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return SystemError();
  return ReadToEnd(file.get());
}

Result<std::string> ReadStandardInput() { return ReadToEnd(STDIN_FILENO); }

Result<std::vector<std::string>> MatchFiles(const std::string& directory,
                                            const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos) {
    return std::vector<std::string>{fs::path(directory) / pattern};
  }
  std::string escaped;
  for (const char c : directory) escaped += c == '/' ? std::string("/") : std::string{'\\', c};
  // A folder that is there but closed to us could hold a password, so it is not passed over.
  const auto is_fatal = [](const char*, int error) -> int { return error == EACCES; };
  glob_t found{};
  const int outcome = glob((fs::path(escaped) / pattern).c_str(), 0, is_fatal, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (outcome != 0 && outcome != GLOB_NOMATCH) return Error("cannot list a folder");
  return paths;
}

Status ReplaceFile(const std::string& path, std::string_view content) {
  if (content.size() > kMaxFileSize) return TooLong();
  std::error_code error;
  // A bare name that does not exist would stay bare, and so have no folder.
  const fs::path target = fs::weakly_canonical(fs::path(".") / path, error);
  if (error) return Error(error.message());
  const Descriptor folder(open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder) return SystemError();
  std::string draft = target.string() + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return SystemError();

  Status status = CopyPermissions(target.c_str(), file.get());
  if (status.ok()) status = WriteAndSync(file.get(), content);
  if (status.ok() && rename(draft.c_str(), target.c_str()) != 0) status = SystemError();
  if (!status.ok()) {
    unlink(draft.c_str());
    return status;
  }
  return fsync(folder.get()) == 0 ? Ok() : SystemError();
}

}  // namespace keybell
