#include "support/simulated_disk.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/check.h"

namespace keybell {
namespace {

std::string FolderOf(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

Status Missing(const std::string& path) { return Error("{}: No such file or directory", path); }
Status Full(const std::string& path) { return Error("{}: No space left on device", path); }

// A third of the time it is the first, and a third of the time the second.
size_t Between(Random& random, size_t first, size_t second) {
  const auto [low, high] = std::minmax(first, second);
  const uint64_t choice = random.Below(3);
  return choice == 0 ? first : choice == 1 ? second : low + random.Below(high - low + 1);
}

std::string Tear(Random& random, std::string old, std::string young) {
  if (old == young) return old;
  const size_t size = Between(random, old.size(), young.size());
  old.resize(size);
  young.resize(size);
  const double loss = std::array{0.0, 0.1, 0.5, 1.0}[random.Below(4)];
  for (size_t page = 0; page < size; page += SimulatedDisk::kPageSize) {
    size_t kept = SimulatedDisk::kPageSize;
    if (random.Fraction() < loss) kept = random.Below(2) * random.Below(kept);
    std::copy_n(young.data() + page, std::min(kept, size - page), old.data() + page);
  }
  return old;
}

}  // namespace

struct SimulatedDisk::Inode {
  using Names = std::map<std::string, std::shared_ptr<Inode>>;
  using Copies = std::map<const Inode*, std::shared_ptr<Inode>>;

  // A creation has no `from`, and a removal no `to`.
  struct Move {
    void ApplyTo(Names& folder) const {
      if (const auto old = folder.find(from); old != folder.end() && old->second == inode) {
        folder.erase(old);
      }
      if (!to.empty()) folder[to] = inode;
    }

    std::string from;
    std::string to;
    std::shared_ptr<Inode> inode;
  };

  void Change(Move move) { unsynced_moves.emplace_back(std::move(move)).ApplyTo(names); }

  void Sync() {
    synced_bytes = bytes;
    synced_names = names;
    unsynced_moves.clear();
  }

  std::shared_ptr<Inode> Copy(Copies& copies) const {
    std::shared_ptr<Inode>& copy = copies[this];
    if (copy) return copy;
    copy = std::make_shared<Inode>(*this);
    for (auto& [name, inode] : copy->names) inode = inode->Copy(copies);
    for (auto& [name, inode] : copy->synced_names) inode = inode->Copy(copies);
    for (Move& move : copy->unsynced_moves) move.inode = move.inode->Copy(copies);
    return copy;
  }

  std::shared_ptr<Inode> Survivor(Random& random) const {
    auto survivor = std::make_shared<Inode>(
        Inode{is_folder, modified_micros, Tear(random, synced_bytes, bytes), synced_names});
    for (const Move& move : unsynced_moves) {
      if (random.Below(2) == 0) move.ApplyTo(survivor->names);
    }
    for (auto& [name, inode] : survivor->names) inode = inode->Survivor(random);
    survivor->Sync();
    return survivor;
  }

  uint64_t used() const {
    uint64_t total = std::max<uint64_t>(bytes.size(), reserved);
    for (const auto& [name, inode] : names) total += inode->used();
    return total;
  }

  void Collect(const std::string& prefix, std::map<std::string, std::string>& files) const {
    for (const auto& [name, inode] : names) {
      if (!inode->is_folder) files[prefix + name] = inode->bytes;
      inode->Collect(prefix + name + "/", files);
    }
  }

  bool is_folder;
  int64_t modified_micros;
  std::string bytes;
  Names names;
  std::string synced_bytes;
  Names synced_names;
  std::vector<Move> unsynced_moves;
  uint64_t reserved = 0;
};

class SimulatedDisk::OpenFile final : public File {
 public:
  OpenFile(SimulatedDisk& disk, std::shared_ptr<Inode> inode, std::string path, Mode mode)
      : disk_(disk), inode_(std::move(inode)), path_(std::move(path)), mode_(mode) {}

  Status Read(uint64_t offset, std::span<char> to) override {
    KB_TRY(disk_.Begin("read", path_));
    if (offset + to.size() > inode_->bytes.size()) return Error("{} has become shorter", path_);
    inode_->bytes.copy(to.data(), to.size(), offset);
    return Ok();
  }

  Status Write(uint64_t offset, std::span<const std::string_view> pieces) override {
    KB_TRY(disk_.Begin("write", path_));
    std::string joined;
    for (const std::string_view piece : pieces) joined += piece;
    const size_t first = Random(disk_.operations_).Below(joined.size());
    KB_TRY(Place(offset, std::string_view(joined).substr(0, first)));
    KB_TRY(disk_.Intercept("write", path_));
    return Place(offset + first, std::string_view(joined).substr(first));
  }

  Status Reserve(uint64_t size) override {
    KB_TRY(disk_.Begin("reserve", path_));
    if (!disk_.can_reserve_) return Ok();
    if (size > largest_size()) return Full(path_);
    inode_->reserved = std::max(inode_->reserved, size);
    return Ok();
  }

  Status Truncate(uint64_t size) override {
    KB_TRY(disk_.Begin("truncate", path_));
    Modify().resize(size);
    inode_->reserved = 0;
    return Ok();
  }

  void StartSync() override {}  // any unsynced page may already survive a crash

  Status Sync() override {
    KB_TRY(disk_.Begin("sync", path_));
    inode_->Sync();
    return Ok();
  }

 private:
  uint64_t largest_size() const {
    return inode_->used() + (disk_.capacity_ - std::min(disk_.capacity_, disk_.used()));
  }

  std::string& Modify() {
    KB_CHECK(mode_ != Mode::kRead);
    inode_->modified_micros = disk_.clock_.WallMicros();
    return inode_->bytes;
  }

  Status Place(uint64_t offset, std::string_view part) {
    std::string& bytes = Modify();
    KB_CHECK(offset <= bytes.size());
    const std::string_view fitting = part.substr(0, largest_size() - offset);
    bytes.replace(offset, fitting.size(), fitting);
    return fitting.size() == part.size() ? Ok() : Full(path_);
  }

  SimulatedDisk& disk_;
  std::shared_ptr<Inode> inode_;
  std::string path_;
  Mode mode_;
};

SimulatedDisk::SimulatedDisk(const Clock& clock)
    : clock_(clock), root_(std::make_shared<Inode>(Inode{true})) {}

std::unique_ptr<SimulatedDisk> SimulatedDisk::Holding(std::shared_ptr<Inode> root) const {
  auto disk = std::make_unique<SimulatedDisk>(clock_);
  disk->root_ = std::move(root);
  disk->capacity_ = capacity_;
  disk->can_reserve_ = can_reserve_;
  return disk;
}

std::unique_ptr<SimulatedDisk> SimulatedDisk::AfterKill() const {
  Inode::Copies copies;
  return Holding(root_->Copy(copies));
}

std::unique_ptr<SimulatedDisk> SimulatedDisk::AfterPowerCut(Random& random) const {
  return Holding(root_->Survivor(random));
}

void SimulatedDisk::Fail(std::string operation) {
  hook_ = [failing = std::move(operation)](std::string_view asked) {
    return asked.starts_with(failing) ? Error("cannot {}: Input/output error", asked) : Ok();
  };
}

uint64_t SimulatedDisk::used() const { return root_->used(); }

std::map<std::string, std::string> SimulatedDisk::Files() const {
  std::map<std::string, std::string> files;
  root_->Collect("", files);
  return files;
}

void SimulatedDisk::Put(const std::string& path, std::string bytes) {
  if (!Find(FolderOf(path))) Create(FolderOf(path), true);
  const auto inode = Create(path, false);
  inode->bytes = std::move(bytes);
  for (const auto& changed : {inode, Find(FolderOf(path)), root_}) changed->Sync();
}

Status SimulatedDisk::Intercept(std::string_view action, const std::string& path) const {
  return hook_ ? hook_(std::string(action) + " " + path) : Ok();
}

Status SimulatedDisk::Begin(std::string_view action, const std::string& path) {
  ++operations_;
  return Intercept(action, path);
}

std::shared_ptr<SimulatedDisk::Inode> SimulatedDisk::Find(const std::string& path) const {
  if (path == ".") return root_;
  const auto folder = Find(FolderOf(path));
  if (!folder) return nullptr;
  const auto found = folder->names.find(NameOf(path));
  return found == folder->names.end() ? nullptr : found->second;
}

std::shared_ptr<SimulatedDisk::Inode> SimulatedDisk::Create(const std::string& path,
                                                            bool is_folder) {
  const auto folder = Find(FolderOf(path));
  if (!folder) return nullptr;
  if (const auto old = Find(path)) folder->Change({NameOf(path), "", old});
  auto inode = std::make_shared<Inode>(Inode{is_folder, clock_.WallMicros()});
  folder->Change({"", NameOf(path), inode});
  return inode;
}

Result<std::shared_ptr<File>> SimulatedDisk::Open(const std::string& path, Mode mode) {
  const bool creates = mode == Mode::kCreateEmpty;
  KB_TRY(Begin(creates ? "create" : "open", path));
  auto inode = creates ? Create(path, false) : Find(path);
  if (!inode) return Missing(path);
  return std::make_shared<OpenFile>(*this, std::move(inode), path, mode);
}

Result<std::optional<FileInfo>> SimulatedDisk::Stat(const std::string& path) {
  KB_TRY(Begin("stat", path));
  const auto inode = Find(path);
  if (!inode) return std::nullopt;
  return FileInfo{inode->bytes.size(), inode->modified_micros, inode->is_folder};
}

Result<std::vector<std::string>> SimulatedDisk::List(const std::string& folder) {
  KB_TRY(Begin("list", folder));
  const auto found = Find(folder);
  if (!found || !found->is_folder) return Missing(folder);
  std::vector<std::string> names;
  for (const auto& [name, inode] : found->names) names.push_back(name);
  return names;
}

Status SimulatedDisk::Rename(const std::string& from, const std::string& to) {
  KB_CHECK(FolderOf(from) == FolderOf(to));
  KB_TRY(Begin("rename", from));
  const auto inode = Find(from);
  if (!inode) return Missing(from);
  Find(FolderOf(from))->Change({NameOf(from), NameOf(to), inode});
  return Ok();
}

Status SimulatedDisk::Remove(const std::string& path) {
  KB_TRY(Begin("remove", path));
  const auto inode = Find(path);
  if (!inode) return Missing(path);
  Find(FolderOf(path))->Change({NameOf(path), "", inode});
  return Ok();
}

Status SimulatedDisk::MakeFolder(const std::string& path) {
  KB_TRY(Begin("create", path));
  return Find(path) || Create(path, true) ? Ok() : Missing(path);
}

Status SimulatedDisk::SyncFolder(const std::string& path) {
  KB_TRY(Begin("sync", path));
  const auto folder = Find(path);
  if (!folder) return Missing(path);
  folder->Sync();
  return Ok();
}

}  // namespace keybell
