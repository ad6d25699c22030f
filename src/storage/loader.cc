#include "storage/loader.h"

#include "base/text.h"
#include "engine/blocking.h"
#include "storage/log_reader.h"

namespace keybell {

Status CheckHasDatabase(const Keyspace& keyspace, uint64_t db) {
  if (db < static_cast<uint64_t>(keyspace.database_count())) return Ok();
  if (keyspace.by_slot())
    return Error("it uses database {}, and a cluster has only database 0", db);
  return Error("it uses database {}; set databases to more than that", db);
}

std::string LogDamage::Describe(const StoredLog& log) const {
  return fmt::format("{}, offset {}: {}", log.parts[part].path, offset, cause);
}

Loader::Loader(Engine& engine, FileSystem& files, std::function<Status(size_t)> on_read)
    : engine_(engine),
      files_(files),
      on_read_(std::move(on_read)),
      db_(&engine.keyspace().db(0)),
      replayer_(engine) {
  engine.keyspace().ReadClock();
  engine.keyspace().KeepOverdue(true);
  engine.keyspace().observers().Mute(true);
}

Loader::~Loader() {
  engine_.keyspace().KeepOverdue(false);
  engine_.keyspace().observers().Mute(false);
}

void Loader::Discard() {
  for (Annex* annex : engine_.annexes()) annex->Discard();
  for (Database& db : engine_.keyspace().databases()) db.Flush(true);
  // Now, so that blocked readers stay blocked and are not told LOADING.
  engine_.blocking().ServeReady();
  bookmark_.clear();
  db_ = &engine_.keyspace().db(0);
}

Status Loader::Select(uint64_t db) {
  KB_TRY(CheckHasDatabase(engine_.keyspace(), db));
  db_ = &engine_.keyspace().db(static_cast<int>(db));
  return Ok();
}

void Loader::Expect(size_t keys) {
  if (db_->size() == 0) db_->store().table().Reserve(keys);
}

void Loader::Foresee(std::string_view key) {
  db_->store().table().For(key).Prefetch(HashBytes(key), 0);
}

void Loader::AddString(std::string_view key, std::string_view string, int64_t deadline) {
  db_->Open(key).Put(string, deadline);
}

void Loader::AddValue(std::string_view key, OwnedValue value, int64_t deadline) {
  db_->Open(key).Put(std::move(value), deadline);
}

Status Loader::AddLibrary(std::string_view code) {
  for (Annex* annex : engine_.annexes()) {
    KB_TRY(const bool loaded, annex->LoadLibrary(code));
    if (loaded) return Ok();
  }
  // The first line of the code names the library.
  return Error("Keybell cannot hold the function library {}",
               QuoteStart(code.substr(0, code.find('\n'))));
}

Result<ByteReader> Loader::Open(const std::string& path, uint64_t size) {
  KB_TRY(auto file, files_.Open(path, FileSystem::Mode::kRead));
  return ByteReader(std::move(file), size, on_read_);
}

Result<RdbHeader> Loader::LoadSnapshot(const std::string& path, ByteReader& in) {
  Result<RdbHeader> header = ReadRdbHeader(in);
  if (header.ok()) KB_TRY(CheckIsUnderstood(path, *header));
  Status loaded = header.ok() ? ReadRdbBody(in, *header, *this) : Error(header.message());
  for (Annex* annex : engine_.annexes()) {
    if (loaded.ok()) loaded = annex->LoadFields(header->aux);
  }
  if (loaded.ok()) {
    bookmark_ = AuxField(*header, kAuxBookmark);
    return header;
  }
  if (!in.failure().ok()) return Error(in.failure().message());
  return Error(
      "cannot load {}, offset {}: {}. No file was changed; start from a sound copy, or from "
      "one without what is named",
      path, in.offset(), loaded.message());
}

Status Loader::LoadDump(const std::string& path, uint64_t size) {
  KB_TRY(ByteReader in, Open(path, size));
  return LoadSnapshot(path, in).status();
}

Result<RdbHeader> Loader::LoadReceived(const std::string& name, const ScratchFile& received) {
  ByteReader in(received.file(), received.size(), on_read_);
  return LoadSnapshot(name, in);
}

Status Loader::Replay(Args args, bool ours) {
  const Command* command = engine_.commands().ResolveLogged(args);
  const bool is_note = command != nullptr && command->name == "ping" && args.size() > 1;
  replayed_ |= command != nullptr && !is_note;
  bookmark_.clear();
  if (is_note && args[1].starts_with(kBookmarkNote))
    bookmark_ = args[1].substr(kBookmarkNote.size());
  if (!ours && command != nullptr && command->Has(kWrite)) {
    for (Annex* annex : engine_.annexes()) annex->BeforeForeignWrite();
  }
  const Status ran = replayer_.Run(command, args);
  if (ran.ok()) return Ok();
  if (is_note) return Error(ran.message());
  return Error(
      "{}; run BGREWRITEAOF on the server that wrote the log, which replaces its commands with "
      "their result",
      ran.message());
}

Result<bool> Loader::WasNeverSynced(const StoredLog& log, size_t part, uint64_t offset,
                                    uint64_t position) {
  for (size_t i = part; i < log.parts.size(); ++i) {
    KB_TRY(ByteReader in, Open(log.parts[i].path, log.parts[i].info.size));
    // Redis syncs one file before it writes to the next.
    if (i > part && in.Peek(1).starts_with('*')) return false;
    KB_TRY(const uint64_t synced, LogReader::HighestSynced(in, i == part ? offset : 0));
    if (synced > position) return false;
  }
  return true;
}

Result<LogEnd> Loader::LoadLog(const StoredLog& log) {
  LogReader reader;
  for (size_t part = 0; part < log.parts.size(); ++part) {
    const auto& [path, info] = log.parts[part];
    KB_TRY(ByteReader in, Open(path, info.size));
    if (part == 0 && (LooksLikeRdb(in.Peek(16)) || path.ends_with(".rdb"))) {
      KB_TRY(const RdbHeader header, LoadSnapshot(path, in));
      const auto position = header.aux.find(kAuxLogPosition);
      if (position != header.aux.end()) reader.StartAt(ParseUnsigned(position->second).value_or(0));
    }

    replayer_.client().db = 0;
    auto read = reader.Read(in, [&](Args args) { return Replay(args, reader.in_our_batch()); });
    if (!in.failure().ok()) return Error(in.failure().message());
    if (!read.ok()) {
      return Error("cannot load {}, offset {}: {}. No file was changed", path, in.offset(),
                   read.message());
    }
    if (!*read) continue;
    auto& [offset, cause, may_be_torn] = **read;
    // A base was whole before the manifest named it.
    bool torn = may_be_torn && (part > 0 || !log.manifest.base);
    if (torn) {
      KB_TRY(torn, WasNeverSynced(log, part, offset, reader.position()));
    }
    return LogEnd{reader.position(), LogDamage{part, offset, std::move(cause), torn}};
  }
  return LogEnd{reader.position()};
}

}  // namespace keybell
