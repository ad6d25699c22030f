#include "storage/dump.h"

#include "base/numbers.h"
#include "base/text.h"
#include "storage/file_steps.h"

namespace keybell {
namespace {

SettingValue SavePointsValue(std::vector<Dump::SavePoint>& points) {
  return {[&points] {
            std::string text;
            for (const auto [seconds, changes] : points) {
              text += fmt::format("{}{} {}", text.empty() ? "" : " ", seconds, changes);
            }
            return text;
          },
          [&points](std::string_view text) {
            const auto words = SplitWords(text);
            if (!words || words->size() % 2 != 0) return Error("Invalid save parameters");
            std::vector<Dump::SavePoint> parsed;
            for (size_t i = 0; i < words->size(); i += 2) {
              const auto seconds = ParseUnsigned((*words)[i]);
              const auto changes = ParseUnsigned((*words)[i + 1]);
              if (!seconds || !changes || *seconds < 1 || *seconds > UINT32_MAX) {
                return Error("Invalid save parameters");
              }
              parsed.push_back({static_cast<int64_t>(*seconds), *changes});
            }
            points = std::move(parsed);
            return Ok();
          }};
}

}  // namespace

Dump::Dump(Engine& engine, const Disk& disk, const FileNames& names, Snapshot& snapshot,
           AppendLog& log)
    : engine_(engine),
      disk_(disk),
      names_(names),
      snapshot_(snapshot),
      log_(log),
      saves_(engine.clock(), "Saving a snapshot") {
  MarkSaved(0);
  AddSettings();
  AddInfo();
}

void Dump::Inherit(bool keep_aside) {
  keep_aside_ = keep_aside;
  MarkSaved(engine_.keyspace().edits());
}

void Dump::MarkSaved(uint64_t edits) {
  saved_edits_ = edits;
  saved_at_ = engine_.clock().SteadyMicros();
  saved_at_wall_ = engine_.clock().WallMicros();
}

bool Dump::Hasten(uint64_t edits) {
  if (!has_save_points() || saved_edits_ >= edits) return true;
  hastened_edits_ = std::max(hastened_edits_, edits);
  return false;
}

int64_t Dump::SaveDueAt() const {
  if (stops_writes() || (has_save_points() && hastened_edits_ > saved_edits_))
    return saves_.retry_at();
  int64_t due = kNever;
  for (const SavePoint& point : save_points_) {
    if (changes() >= point.changes)
      due = std::min(due, saved_at_ + point.seconds * kMicrosPerSecond);
  }
  return std::max(due, saves_.retry_at());
}

void Dump::Save(std::string_view bookmark) {
  saves_.Begin();
  if (Status started = Start(bookmark); !started.ok()) saves_.End(std::move(started));
}

// A log that is being written must be on disk with all that the dump holds before the dump is. An
// idle one must stay on disk as the dump describes it.
Status Dump::Start(std::string_view bookmark) {
  KB_TRY(disk_.files.Lock());
  StoredLog idle;
  decltype(Snapshot::Plan::aux) aux = {{"aof-base", "0"}, {kAuxDumpId, NewId()}};
  if (!bookmark.empty()) aux.emplace_back(kAuxBookmark, bookmark);
  if (log_.complete()) {
    KB_TRY(log_.writer().WritePending());
    aux.emplace_back(kAuxSupersedes, "");
    aux.emplace_back(kAuxLogId, log_.id());
    aux.emplace_back(kAuxLogPosition, std::to_string(log_.writer().position()));
  } else {
    KB_TRY(idle, StoredLog::Find(disk_.files, names_));
    aux.emplace_back(kAuxSupersedes, idle.Fingerprint());
    if (!idle.parts.empty() && !log_.must_be_kept()) aux.emplace_back(kAuxLogId, idle.id);
  }
  const auto commit = [this, names = names_, idle, edits = engine_.keyspace().edits()] {
    Commit(names, idle, edits);
  };
  snapshot_.Start(
      {TemporaryPathFor(names_.dump), std::move(aux), [this, commit](Result<uint64_t> size) {
         if (!size.ok()) return saves_.End(std::move(size).status());
         log_.complete() ? log_.writer().Sync(commit) : commit();
       }});
  return Ok();
}

void Dump::Commit(const FileNames& names, const StoredLog& idle, uint64_t edits) {
  disk_.snapshot_worker.Post(
      [&files = disk_.files, names, idle, keep_aside = keep_aside_]() -> Status {
        const std::string& path = names.dump;
        if (!idle.parts.empty()) KB_TRY(SyncStoredLog(files, names, idle));
        if (keep_aside) KB_TRY(KeepAside(files, path, "it may hold data that the log lacks"));
        return CommitTemporary(files, path);
      },
      [this, edits](Status committed) {
        if (committed.ok()) {
          keep_aside_ = false;
          MarkSaved(edits);
        }
        saves_.End(std::move(committed));
      });
}

void Dump::AddSettings() {
  Settings& settings = engine_.settings();
  settings.Add(
      {"save", SavePointsValue(save_points_),
       "Pairs of seconds and changes: a snapshot is saved once both have been reached, and at "
       "a stop. Empty is never.",
       kManyWords | kAddsUp});
  settings.Add({"stop-writes-on-bgsave-error", YesNoValue(stop_writes_on_error_),
                "While save is set and the last snapshot has failed, refuse writes."});
  settings.Add(
      {"rdbcompression", YesNoValue(snapshot_.compress()), "Compress strings in snapshots."});
}

void Dump::AddInfo() {
  engine_.info().Add("Persistence", [this](InfoWriter& out) {
    out.Field("current_save_keys_processed", snapshot_.running() ? snapshot_.keys_saved() : 0);
    out.Field("current_save_keys_total", snapshot_.running() ? snapshot_.keys_total() : 0);
    out.Field("rdb_changes_since_last_save", changes());
    out.Field("rdb_bgsave_in_progress", int{saves_.running()});
    out.Field("rdb_last_save_time", saved_at_unix_seconds());
    out.Field("rdb_last_bgsave_status", saves_.last().ok() ? "ok" : "err");
    out.Field("rdb_last_bgsave_time_sec", saves_.last_seconds());
    out.Field("rdb_current_bgsave_time_sec", saves_.current_seconds());
    out.Field("rdb_saves", saves_.count);
  });
  engine_.info().OnReset([this] { saves_.count = 0; });
}

}  // namespace keybell
