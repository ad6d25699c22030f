#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/engine.h"
#include "rdb/reader.h"
#include "storage/replayer.h"
#include "storage/scratch_file.h"
#include "storage/survey.h"

namespace keybell {

Status CheckHasDatabase(const Keyspace& keyspace, uint64_t db);

// Where a log stops being sound.
struct LogDamage {
  std::string Describe(const StoredLog& log) const;

  size_t part;
  uint64_t offset;
  std::string cause;
  // As a crash leaves the end of a log: nothing from there on had been synced.
  bool torn;
};

struct LogEnd {
  uint64_t position;
  std::optional<LogDamage> damage;
};

// Fills an empty keyspace from files, which it only reads. Nobody hears of the keys, and none
// expires, while this lives.
class Loader final : private RdbSink {
 public:
  // `on_read` gets the size of each read, and stops the loading by returning an error.
  Loader(Engine& engine, FileSystem& files, std::function<Status(size_t)> on_read);
  ~Loader();

  Status LoadDump(const std::string& path, uint64_t size);
  // `name` is for messages.
  Result<RdbHeader> LoadReceived(const std::string& name, const ScratchFile& received);
  // Loads all before the first damage among the commands. Damage in a snapshot is an error.
  Result<LogEnd> LoadLog(const StoredLog& log);
  // Whether it has met neither a key nor a command.
  bool found_nothing() const { return !replayed_ && engine_.keyspace().size() == 0; }
  // See Storage::bookmark.
  const std::string& bookmark() const { return bookmark_; }
  // Empties the keyspace again, of feeds too, and forgets function libraries.
  void Discard();

 private:
  Status Select(uint64_t db) override;
  void Expect(size_t keys) override;
  void Foresee(std::string_view key) override;
  void AddString(std::string_view key, std::string_view string, int64_t deadline) override;
  void AddValue(std::string_view key, OwnedValue value, int64_t deadline) override;
  Status AddLibrary(std::string_view code) override;

  Result<ByteReader> Open(const std::string& path, uint64_t size);
  Result<RdbHeader> LoadSnapshot(const std::string& path, ByteReader& in);
  Status Replay(Args args, bool ours);
  Result<bool> WasNeverSynced(const StoredLog& log, size_t part, uint64_t offset,
                              uint64_t position);

  Engine& engine_;
  FileSystem& files_;
  std::function<Status(size_t)> on_read_;
  Database* db_;
  Replayer replayer_;
  std::string bookmark_;
  bool replayed_ = false;
};

}  // namespace keybell
