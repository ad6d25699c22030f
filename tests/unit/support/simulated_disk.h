#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/files.h"
#include "base/random.h"

namespace keybell {

// A data folder in memory that knows what has been synced. A crash is a copy of it as the next
// process would find it, so one run can be crashed at each of its operations.
class SimulatedDisk final : public FileSystem {
 public:
  // Far smaller than a real one, so that small files tear in many ways.
  static constexpr size_t kPageSize = 32;

  // Called before each operation, with its name and path, such as "sync dump.rdb", and again in
  // the middle of a write. An error makes the operation fail there.
  using Hook = std::function<Status(std::string_view operation)>;

  explicit SimulatedDisk(const Clock& clock);

  // All is kept, and what was not synced still is not.
  std::unique_ptr<SimulatedDisk> AfterKill() const;
  // Each unsynced page is kept, lost or torn, each unsynced size is anywhere between the old and
  // the new, and each unsynced creation, renaming or removal has happened or not.
  std::unique_ptr<SimulatedDisk> AfterPowerCut(Random& random) const;

  void SetHook(Hook hook) { hook_ = std::move(hook); }
  // Makes each operation whose description starts like this fail.
  void Fail(std::string operation);
  uint64_t operations() const { return operations_; }

  // Of all files' bytes, and what is set aside for them.
  uint64_t used() const;
  void set_capacity(uint64_t bytes) { capacity_ = bytes; }
  // Without it, Reserve succeeds and sets nothing aside.
  void set_can_reserve(bool can) { can_reserve_ = can; }

  // All files by path, and a way to put one there, synced. These count as no operations.
  std::map<std::string, std::string> Files() const;
  void Put(const std::string& path, std::string bytes);

  Result<std::shared_ptr<File>> Open(const std::string& path, Mode mode) override;
  Result<std::optional<FileInfo>> Stat(const std::string& path) override;
  Result<std::vector<std::string>> List(const std::string& folder) override;
  Status Rename(const std::string& from, const std::string& to) override;
  Status Remove(const std::string& path) override;
  Status MakeFolder(const std::string& path) override;
  Status SyncFolder(const std::string& path) override;
  Status Lock() override { return Begin("lock", "."); }

 private:
  struct Inode;
  class OpenFile;

  Status Begin(std::string_view action, const std::string& path);
  Status Intercept(std::string_view action, const std::string& path) const;
  std::shared_ptr<Inode> Find(const std::string& path) const;
  std::shared_ptr<Inode> Create(const std::string& path, bool is_folder);
  std::unique_ptr<SimulatedDisk> Holding(std::shared_ptr<Inode> root) const;

  const Clock& clock_;
  std::shared_ptr<Inode> root_;
  Hook hook_;
  uint64_t operations_ = 0;
  uint64_t capacity_ = UINT64_MAX;
  bool can_reserve_ = true;
};

}  // namespace keybell
