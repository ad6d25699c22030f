// The part of Storage that loads the folder's newest data at start-up.

#include <functional>
#include <utility>

#include "base/log.h"
#include "storage/file_steps.h"
#include "storage/loader.h"
#include "storage/storage.h"
#include "storage/survey.h"

namespace keybell {

Status Storage::Start(const std::function<void()>& serve_clients) {
  engine_.SwitchGate(*this, true);
  Status loaded = Load(serve_clients);
  if (engine_.stopping()) return Ok();
  KB_TRY(std::move(loaded));
  return GoLive(serve_clients);
}

Status Storage::GoLive(const std::function<void()>& serve_clients) {
  // Expiry waits until the log is known to take its deletions.
  engine_.keyspace().KeepOverdue(true);
  Status outcome = log_.wanted() && !log_.complete() ? StartLog(serve_clients) : Ok();
  if (engine_.stopping()) outcome = Ok();
  EndTurn(engine_.clock().SteadyMicros());
  engine_.keyspace().KeepOverdue(false);
  progress_.End();
  started_ = true;
  return outcome;
}

Status Storage::Load(const std::function<void()>& serve_clients) {
  // Servers that keep nothing may share a folder that holds nothing.
  if (log_.wanted() || dump_.has_save_points()) KB_TRY(disk_.files.Lock());
  KB_TRY(Survey survey, Survey::Take(disk_.files, names_, log_.wanted()));
  using enum Survey::Source;
  bool from_log = survey.newest == kLog;
  progress_.Begin(from_log ? survey.log.size() : survey.dump.value_or(FileInfo{}).size);

  uint64_t position = 0;
  if (survey.newest != kNothing) {
    KB_TRY(disk_.files.Lock());
    const bool has_both = survey.dump && !survey.log.parts.empty();
    Log(survey.judged_by_clock ? LogLevel::kWarning : LogLevel::kNotice, "Loading {}{}",
        from_log ? "the log" : names_.dump,
        has_both ? fmt::format(", rather than {}{}", from_log ? names_.dump : "the log",
                               survey.judged_by_clock ? ", going by their times" : "")
                 : "");
    Loader loader(engine_, disk_.files, ServingWhileLoading(serve_clients));
    if (from_log) KB_TRY(LoadLog(loader, survey, position));
    const uint64_t dump_size = survey.dump.value_or(FileInfo{}).size;
    if (from_log && survey.newest == kDump) {
      Log(LogLevel::kWarning, "The log lacks what {} holds; loading that instead", names_.dump);
      from_log = false;
      loader.Discard();
      progress_.Begin(dump_size);
    }
    if (!from_log) KB_TRY(loader.LoadDump(names_.dump, dump_size));
    bookmark_ = loader.bookmark();
    Log(LogLevel::kNotice, "Loaded {} keys in {} ms", engine_.keyspace().size(),
        progress_.elapsed_micros() / kMicrosPerMilli);
  }

  for (Annex* annex : engine_.annexes()) KB_TRY(annex->CheckLoaded());

  if (from_log && survey.keep_dump_at_once)
    KB_TRY(KeepAside(disk_.files, names_.dump, "it may hold data that the log lacks"));
  dump_.Inherit(from_log && survey.keep_other && !survey.keep_dump_at_once);
  log_.Inherit(std::move(survey.log), !from_log && survey.keep_other);
  return from_log && log_.wanted() ? log_.Resume(position) : Ok();
}

Status Storage::LoadLog(Loader& loader, Survey& survey, uint64_t& position) const {
  StoredLog& stored = survey.log;
  KB_TRY(const LogEnd end, loader.LoadLog(stored));
  position = end.position;
  if (end.damage && (!end.damage->torn || !cut_torn_end_)) {
    return Error(
        "the log is {} in {}. No file was changed. Restore the folder from a backup, or run "
        "keybell-server --repair on it, which cuts the log there and keeps a copy of the rest{}",
        end.damage->torn ? "torn" : "damaged", end.damage->Describe(stored),
        survey.AdviceOnDump(disk_.files, names_));
  }
  if (survey.Reconsider(position, loader.found_nothing()) || !end.damage) return Ok();
  Log(LogLevel::kWarning, "The log has a torn end, as a crash leaves it, in {}",
      end.damage->Describe(stored));
  return CutLog(disk_.files, stored, end.damage->part, end.damage->offset);
}

}  // namespace keybell
