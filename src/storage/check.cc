#include "storage/check.h"

#include "base/log.h"
#include "storage/file_steps.h"
#include "storage/loader.h"

namespace keybell {
namespace {

// Empties the engine for the next check.
size_t TakeKeyCount(Engine& engine, FileSystem& files) {
  const size_t keys = engine.keyspace().size();
  Loader(engine, files, {}).Discard();
  return keys;
}

Status CheckDump(Engine& engine, FileSystem& files, const std::string& path, uint64_t size) {
  Status loaded = Loader(engine, files, {}).LoadDump(path, size);
  const size_t keys = TakeKeyCount(engine, files);
  if (loaded.ok()) Log(LogLevel::kNotice, "{} is sound: {} keys", path, keys);
  return loaded;
}

Status CheckLog(Engine& engine, FileSystem& files, Survey& survey, bool repair) {
  StoredLog& log = survey.log;
  KB_TRY(const LogEnd end, Loader(engine, files, {}).LoadLog(log));
  if (end.position < survey.dump_position) {
    Log(LogLevel::kWarning, "The snapshot is newer than the sound part of the log");
  }
  const size_t keys = TakeKeyCount(engine, files);
  if (!end.damage) {
    Log(LogLevel::kNotice, "The log is sound: {} keys", keys);
    return Ok();
  }
  const std::string where = end.damage->Describe(log);
  if (repair) {
    Log(LogLevel::kWarning, "Repairing the log at {}; {} keys remain", where, keys);
    return CutLog(files, log, end.damage->part, end.damage->offset);
  }
  if (!end.damage->torn) {
    return Error(
        "the log is damaged in {}. Restore the folder from a backup, or use --repair, which "
        "cuts the log there, leaving {} keys, and keeps a copy of the rest",
        where, keys);
  }
  Log(LogLevel::kNotice,
      "The log is sound, with {} keys, up to a torn end that start-up cuts off: {}", keys, where);
  return Ok();
}

}  // namespace

Status CheckFolder(Engine& engine, FileSystem& files, const FileNames& names, bool repair) {
  if (repair) KB_TRY(files.Lock());
  KB_TRY(Survey survey, Survey::Take(files, names, true));
  if (survey.newest == Survey::Source::kNothing)
    return Error("the folder has neither {} nor a log", names.dump);
  Status dump = survey.dump ? CheckDump(engine, files, names.dump, survey.dump->size) : Ok();
  // Cutting an outdated log would make it look like the newer one.
  const bool log_counts = survey.newest == Survey::Source::kLog;
  Status log =
      survey.log.parts.empty() ? Ok() : CheckLog(engine, files, survey, repair && log_counts);
  if (!log_counts && !log.ok()) {
    Log(LogLevel::kWarning, "The log is damaged, but {} is newer, and is what start-up loads",
        names.dump);
    return dump;
  }
  if (dump.ok()) return log;
  return log.ok() ? std::move(dump) : Error("{}; and {}", dump.message(), log.message());
}

}  // namespace keybell
