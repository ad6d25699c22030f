#include "storage/loader.h"

#include "base/text.h"
#include "storage/log_reader.h"

namespace keybell {
namespace {

// Redis logs these, but they change nothing that Keybell holds.
bool IsHarmless(Args args) {
  const auto is = [&](std::string_view name) { return EqualsIgnoringCase(args[0], name); };
  return is("script") || is("xcfgset") || is("xidmprecord") || is("pfdebug");
}

// The words of an XADD without its IDMP or IDMPAUTO option. None if it has neither.
std::vector<std::string_view> WithoutIdempotence(Args args) {
  for (size_t at = 2; at < args.size(); ++at) {
    const auto is = [&](std::string_view name) { return EqualsIgnoringCase(args[at], name); };
    if (is("idmp") || is("idmpauto")) {
      const Args rest = args.subspan(std::min<size_t>(args.size(), at + (is("idmp") ? 3 : 2)));
      const Args before = args.first(at);
      std::vector<std::string_view> words(before.begin(), before.end());
      words.insert(words.end(), rest.begin(), rest.end());
      return words;
    }
    if (is("maxlen") || is("minid") || is("limit")) {
      ++at;
      if (at < args.size() && (is("=") || is("~"))) ++at;
    } else if (!is("nomkstream") && !is("keepref") && !is("delref") && !is("acked")) {
      break;
    }
  }
  return {};
}

}  // namespace

std::string LogDamage::Describe(const StoredLog& log) const {
  return fmt::format("{}, offset {}: {}", log.parts[part].path, offset, cause);
}

Loader::Loader(Engine& engine, FileSystem& files, std::function<Status(size_t)> on_read)
    : engine_(engine), files_(files), on_read_(std::move(on_read)), db_(&engine.keyspace().db(0)) {
  replayer_.in_transaction = true;  // so that nothing blocks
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
  db_ = &engine_.keyspace().db(0);
}

Status Loader::Select(uint64_t db) {
  if (db >= static_cast<uint64_t>(engine_.keyspace().database_count())) {
    return Error("it uses database {}; set databases to more than that", db);
  }
  db_ = &engine_.keyspace().db(static_cast<int>(db));
  return Ok();
}

void Loader::Expect(size_t keys) {
  if (db_->size() == 0) db_->store().table().Reserve(keys);
}

void Loader::Foresee(std::string_view key) { db_->store().table().Prefetch(HashBytes(key), 0); }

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
               Quote(code.substr(0, code.find('\n'))));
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
  if (loaded.ok()) return header;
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

Status Loader::Replay(Args args) {
  constexpr size_t kShown = 100;
  const auto refusal = [&](std::string_view cause) {
    return Error(
        "cannot replay {}{}: {}; run BGREWRITEAOF on the server that wrote the log, which replaces "
        "its commands with their result",
        Quote(args[0].substr(0, kShown)),
        args.size() > 1 ? " on " + Quote(args[1].substr(0, kShown)) : "", cause);
  };
  if (IsHarmless(args)) return Ok();
  const Command* command = engine_.commands().ResolveLogged(args);
  if (command == nullptr) return refusal("Keybell has no such command");
  // A file must not be able to configure or stop the server.
  const uint32_t fitting = command->group == Group::kScripting ? kWrite : kWrite | kReadOnly;
  if (!command->Has(fitting) && command->name != "select" && command->name != "ping") {
    return refusal("it has no place in a log");
  }
  if (command->name == "ping" && args.size() > 1) return engine_.ApplyNote(replayer_.db, args[1]);
  std::vector<std::string_view> stripped;
  if (command->name == "xadd") stripped = WithoutIdempotence(args);
  if (!stripped.empty()) {
    if (engine_.commands().ResolveLogged(stripped) == nullptr)
      return refusal("it has too few arguments");
    args = stripped;
  }
  replayed_ = true;
  const Status ran = engine_.Replay(replayer_, *command, args);
  replayer_.output.Consume(replayer_.output.size());
  return ran.ok() ? Ok() : refusal(ran.message());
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

    replayer_.db = 0;
    auto read = reader.Read(in, [this](Args args) { return Replay(args); });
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
