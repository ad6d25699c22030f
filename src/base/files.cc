#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/clock.h"
#include "base/descriptor.h"

namespace keybell {
namespace {

Status Failure(std::string_view action, const std::string& path) {
  return Error("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

Status Checked(int result, std::string_view action, const std::string& path) {
  return result == 0 ? Ok() : Failure(action, path);
}

class PosixFile final : public File {
 public:
  PosixFile(Descriptor fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  Status Read(uint64_t offset, std::span<char> to) override {
    while (!to.empty()) {
      const ssize_t size = pread(fd_.get(), to.data(), to.size(), offset);
      if (size < 0) return Failure("read", path_);
      if (size == 0) return Error("cannot read {}: it has become shorter", path_);
      to = to.subspan(size);
      offset += size;
    }
    return Ok();
  }

  Status Write(uint64_t offset, std::span<const std::string_view> pieces) override {
    std::vector<iovec> vectors;
    for (const std::string_view piece : pieces) {
      if (!piece.empty()) vectors.push_back({const_cast<char*>(piece.data()), piece.size()});
    }
    for (std::span<iovec> rest = vectors; !rest.empty();) {
      const ssize_t result = pwritev(fd_.get(), rest.data(), rest.size(), offset);
      if (result < 0) return Failure("write", path_);
      offset += result;
      for (size_t written = result; written > 0;) {
        const size_t part = std::min(written, rest[0].iov_len);
        rest[0] = {static_cast<char*>(rest[0].iov_base) + part, rest[0].iov_len - part};
        if (rest[0].iov_len == 0) rest = rest.subspan(1);
        written -= part;
      }
    }
    return Ok();
  }

  Status Reserve(uint64_t size) override {
    if (size <= reserved_) return Ok();
    // On a file system that cannot set space aside, a full disk shows when a write fails.
    if (fallocate(fd_.get(), FALLOC_FL_KEEP_SIZE, reserved_, size - reserved_) != 0 &&
        errno != EOPNOTSUPP) {
      return Failure("set space aside for", path_);
    }
    reserved_ = size;
    return Ok();
  }

  Status Truncate(uint64_t size) override {
    reserved_ = size;
    return Checked(ftruncate(fd_.get(), size), "truncate", path_);
  }
  void StartSync() override { sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE); }
  Status Sync() override { return Checked(fdatasync(fd_.get()), "sync", path_); }

 private:
  Descriptor fd_;
  std::string path_;
  uint64_t reserved_ = 0;
};

class PosixFileSystem final : public FileSystem {
 public:
  Result<std::shared_ptr<File>> Open(const std::string& path, Mode mode) override {
    // A file that is left over might have other permissions, or be a link.
    if (mode == Mode::kCreateEmpty) unlink(path.c_str());
    const int access = mode == Mode::kRead ? O_RDONLY : O_RDWR;
    const int creation = mode == Mode::kCreateEmpty ? O_CREAT | O_EXCL : 0;
    Descriptor fd(open(path.c_str(), access | creation | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!fd) return Failure("open", path);
    // Another program may have made it. Only its owner can change this, so a failure is no error.
    if (mode == Mode::kUpdate) fchmod(fd.get(), S_IRUSR | S_IWUSR);
    return std::make_shared<PosixFile>(std::move(fd), path);
  }

  Result<std::optional<FileInfo>> Stat(const std::string& path) override {
    struct stat info{};
    if (stat(path.c_str(), &info) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      return Failure("examine", path);
    }
    return FileInfo{static_cast<uint64_t>(info.st_size),
                    info.st_mtim.tv_sec * kMicrosPerSecond + info.st_mtim.tv_nsec / 1000,
                    S_ISDIR(info.st_mode)};
  }

  Result<std::vector<std::string>> List(const std::string& folder) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    if (!listing) return Failure("list", folder);
    std::vector<std::string> names;
    while (const dirent* entry = readdir(listing.get())) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    return names;
  }

  Status Rename(const std::string& from, const std::string& to) override {
    return Checked(std::rename(from.c_str(), to.c_str()), "rename", from);
  }
  Status Remove(const std::string& path) override {
    return Checked(unlink(path.c_str()), "remove", path);
  }
  Status MakeFolder(const std::string& path) override {
    return mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST ? Ok() : Failure("create", path);
  }
  Status SyncFolder(const std::string& path) override {
    const Descriptor fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    return fd ? Checked(fsync(fd.get()), "sync", path) : Failure("open", path);
  }

  Status Lock() override {
    if (!lock_) lock_ = Descriptor(open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (lock_ && flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return Ok();
    if (errno == EWOULDBLOCK)
      return Error("another server is using this data folder; give each its own dir");
    return Failure("lock", "the data folder");
  }

 private:
  Descriptor lock_;
};

}  // namespace

std::unique_ptr<FileSystem> MakePosixFileSystem() { return std::make_unique<PosixFileSystem>(); }

}  // namespace keybell
