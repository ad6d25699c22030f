#include "storage/append_log.h"

#include <algorithm>

#include "storage/file_steps.h"

namespace keybell {

// One rewrite. The worker and the command thread take turns with it.
struct AppendLog::Plan {
  Status Prepare(FileSystem& files);
  Status Commit(FileSystem& files) const;

  FileNames names;
  bool keep_aside;
  bool replaces_single_file;
  // The old log stays whole, and goes on in the new increment, until the new base is written.
  bool continues;
  Manifest manifest;
  Manifest::Part base;
  std::optional<Manifest::Part> increment;
  std::shared_ptr<File> increment_file;
  uint64_t position = 0;
  std::string id;
  std::string followed_dump;
};

Status AppendLog::Plan::Prepare(FileSystem& files) {
  KB_TRY(files.Lock());
  // The base names the dump that it is newer than, so that must be the one on disk.
  KB_TRY(SyncStoredLog(files, names, {}));
  KB_TRY(const auto dump, files.Stat(names.dump));
  if (dump && !dump->is_folder) {
    KB_TRY(const RdbHeader header, HeaderOf(files, names.dump, dump->size));
    followed_dump = AuxField(header, kAuxDumpId);
  }
  if (keep_aside) {
    KB_TRY(KeepAside(files, replaces_single_file ? names.log : names.log_folder,
                     "it may hold data that the dump lacks"));
  }
  KB_TRY(const auto has_manifest, files.Stat(names.manifest()));
  if (!has_manifest) {
    // A manifest comes first, so that parts without one always mean that it was lost.
    KB_TRY(files.MakeFolder(names.log_folder));
    KB_TRY(files.SyncFolder("."));
    KB_TRY(ReplaceFile(files, names.manifest(), Manifest().Format()));
  }
  if (!increment) return Ok();
  KB_TRY(increment_file,
         files.Open(names.InLogFolder(increment->name), FileSystem::Mode::kCreateEmpty));
  KB_TRY(increment_file->Sync());
  KB_TRY(files.SyncFolder(names.log_folder));
  return continues ? ReplaceFile(files, names.manifest(), manifest.Format()) : Ok();
}

Status AppendLog::Plan::Commit(FileSystem& files) const {
  KB_TRY(CommitTemporary(files, names.InLogFolder(base.name)));
  return ReplaceFile(files, names.manifest(), manifest.Format());
}

namespace {

// Nothing depends on this: what stays is in no manifest, and the next rewrite tries again.
Status RemoveOutdated(FileSystem& files, const FileNames& names,
                      const std::vector<std::string>& current,
                      const std::vector<std::string>& former) {
  KB_TRY(const auto listed, files.List(names.log_folder));
  for (const std::string& name : listed) {
    const size_t prefix =
        name.starts_with(FileNames::kTemporary) ? FileNames::kTemporary.size() : 0;
    const bool is_part = Manifest::IsPartName(name, names.log) ||
                         Manifest::IsPartName(name.substr(prefix), names.log) ||
                         std::ranges::count(former, name) > 0;
    if (is_part && std::ranges::count(current, name) == 0)
      KB_TRY(files.Remove(names.InLogFolder(name)));
  }
  return Ok();
}

}  // namespace

AppendLog::AppendLog(Engine& engine, const Disk& disk, const FileNames& names, Snapshot& snapshot)
    : engine_(engine),
      disk_(disk),
      names_(names),
      snapshot_(snapshot),
      writer_(engine, disk.log_worker),
      rewrites_(engine.clock(), "Rewriting the log") {
  AddSettings();
  AddInfo();
}

void AppendLog::Inherit(StoredLog stored, bool keep_aside) {
  stored_ = std::move(stored);
  issued_ = stored_.manifest;
  id_ = stored_.id;
  keep_aside_ = keep_aside;
}

Status AppendLog::Resume(uint64_t position) {
  if (stored_.manifest.increments.empty()) return Ok();
  KB_TRY(SyncStoredLog(disk_.files, names_, stored_));
  KB_TRY(auto file, disk_.files.Open(stored_.parts.back().path, FileSystem::Mode::kUpdate));
  writer_.Open(std::move(file), stored_.parts.back().info.size, position);
  complete_ = true;
  DeferFeeds(false);
  SetSize(stored_.size(), position);
  size_after_rewrite_ = stored_.manifest.base ? stored_.parts.front().info.size : 0;
  writer_.MarkNext();
  return Ok();
}

Status AppendLog::MakeRoom(uint64_t size) {
  // Overdue keys stay hidden until the log is closed, and no write may meet one.
  if (!wanted_) return writer_.trouble().ok() ? Ok() : Error(writer_.trouble().message());
  if (cannot_start()) return Error(rewrites_.last().message());
  return writer_.is_open() ? writer_.MakeRoom(size) : Ok();
}

void AppendLog::Close() {
  writer_.Close();
  complete_ = false;
}

void AppendLog::CloseIfUnwanted() {
  if (wanted_ || !writer_.is_open()) return;
  Close();
  writer_.ReleaseOutput();
}

int64_t AppendLog::RewriteDueAt() const {
  if (!wanted_) return kNever;
  const uint64_t growth = size_after_rewrite_ / 100 * rewrite_growth_percent_;
  const bool grown = rewrite_growth_percent_ > 0 && size() > rewrite_min_size_ &&
                     size() >= size_after_rewrite_ + growth;
  if (!complete_) return rewrites_.retry_at();
  // Each try adds an increment, and takes up disk space that the log may need.
  return grown ? rewrites_.patient_retry_at() : kNever;
}

void AppendLog::Rewrite() {
  CloseIfUnwanted();
  rewrites_.Begin();
  postponed_ = false;
  const auto plan = std::make_shared<Plan>(Plan{names_, keep_aside_, stored_.single_file, complete_,
                                                stored_.manifest, issued_.NextBase(names_.log)});
  plan->id = plan->continues ? id_ : NewId();
  if (wanted_) plan->increment = issued_.NextIncrement(names_.log);
  if (plan->continues) {
    plan->manifest.increments.push_back(*plan->increment);
    issued_.increments = plan->manifest.increments;
  }

  disk_.snapshot_worker.Post([plan, &files = disk_.files] { return plan->Prepare(files); },
                             [this, plan](Status prepared) {
                               if (!prepared.ok()) return EndRewrite(std::move(prepared));
                               if (!postponed_) return TakeBase(plan);
                               rewrites_.scheduled = true;
                               EndRewrite(Error("the data is in no state to be stored"));
                             });
}

void AppendLog::TakeBase(const std::shared_ptr<Plan>& plan) {
  keep_aside_ = false;
  if (plan->continues) stored_.manifest = plan->manifest;
  CloseIfUnwanted();
  if (plan->continues && complete_) {
    if (Status moved = writer_.MoveTo(plan->increment_file); !moved.ok())
      return EndRewrite(std::move(moved));
  } else if (!plan->continues && plan->increment && wanted_) {
    writer_.Open(plan->increment_file, 0, writer_.position());
  }
  plan->increment_file.reset();
  plan->position = writer_.position();
  snapshot_.Start({TemporaryPathFor(names_.InLogFolder(plan->base.name)),
                   {{"aof-base", "1"},
                    {kAuxLogId, plan->id},
                    {kAuxFollows, plan->followed_dump},
                    {kAuxLogPosition, std::to_string(plan->position)}},
                   [this, plan](Result<uint64_t> size) {
                     if (!size.ok()) return EndRewrite(std::move(size).status());
                     Commit(plan, *size);
                   }});
}

void AppendLog::Commit(const std::shared_ptr<Plan>& plan, uint64_t base_size) {
  plan->manifest = {plan->base};
  issued_.base = plan->base;
  if (plan->increment) issued_.increments = plan->manifest.increments = {*plan->increment};
  disk_.snapshot_worker.Post(
      [plan, former = stored_.manifest.names(), &files = disk_.files]() -> Status {
        KB_TRY(plan->Commit(files));
        Status tidied = RemoveOutdated(files, plan->names, plan->manifest.names(), former);
        if (tidied.ok() && plan->replaces_single_file) {
          tidied = KeepAside(files, plan->names.log, "a new log has taken its place");
        }
        if (!tidied.ok()) Log(LogLevel::kWarning, "An outdated file stays: {}", tidied.message());
        return Ok();
      },
      [this, plan, base_size](Status committed) {
        if (committed.ok()) {
          stored_ = {plan->manifest};
          id_ = plan->id;
          complete_ = writer_.is_open();
          SetSize(base_size, plan->position);
          size_after_rewrite_ = base_size;
        }
        EndRewrite(std::move(committed));
      });
}

void AppendLog::EndRewrite(Status outcome) {
  if (!outcome.ok() && !complete_) {
    Close();
    writer_.ReleaseOutput();
  }
  if (complete_ || !outcome.ok()) DeferFeeds(false);
  rewrites_.End(std::move(outcome));
}

// A log that is only being started could not yet keep a feed's promises.
bool AppendLog::MustWait(const Client& /*client*/, Database& /*db*/, const Command& command,
                         Args /*args*/) {
  return command.group == Group::kFeed && command.Has(kWrite);
}

// In the transaction or script that has just turned the log on, it cannot wait.
Status AppendLog::Check(const Call& call) {
  if (!MustWait(call.client, call.db, call.command, call.args)) return Ok();
  return Error("TRYAGAIN the log is still being started, and a feed needs it");
}

void AppendLog::DeferFeeds(bool defer) {
  engine_.SwitchWatcher(*this, defer);
  engine_.SwitchDeferrer(*this, defer);
  if (!defer) engine_.ResumeDeferred();
}

void AppendLog::AddSettings() {
  static constexpr std::string_view kPolicies[] = {"auto", "always", "everysec", "no"};
  Settings& settings = engine_.settings();
  settings.Add({"appendonly", YesNoValue(wanted_), "Keep a log of all changes.", 0, [this] {
                  DeferFeeds(wanted_ && !complete_);
                  return Ok();
                }});
  settings.Add(
      {"appendfsync", ChoiceValue(writer_.policy(), kPolicies),
       "When the log is synced: always before a reply, within a second (everysec), or when the "
       "kernel likes (no). auto is always for what feeds cover, and everysec for the rest.",
       0, [this] {
         writer_.ApplyPolicy();
         return Ok();
       }});
  settings.Add({"auto-aof-rewrite-percentage", IntegerValue(rewrite_growth_percent_, 0, INT32_MAX),
                "Rewrite the log once it has grown by this much of its base; 0 is never."});
  settings.Add({"auto-aof-rewrite-min-size", BytesValue(rewrite_min_size_, 0, INT64_MAX),
                "The size up to which the log is not rewritten."});
}

void AppendLog::AddInfo() {
  engine_.info().Add("Persistence", [this](InfoWriter& out) {
    const bool starting = wanted_ && !complete_ && !rewrites_.running();
    out.Field("aof_enabled", int{wanted_});
    out.Field("aof_rewrite_in_progress", int{rewrites_.running()});
    out.Field("aof_rewrite_scheduled", int{rewrites_.scheduled || starting});
    out.Field("aof_last_rewrite_time_sec", rewrites_.last_seconds());
    out.Field("aof_current_rewrite_time_sec", rewrites_.current_seconds());
    out.Field("aof_last_bgrewrite_status", rewrites_.last().ok() ? "ok" : "err");
    out.Field("aof_rewrites", rewrites_.count);
    out.Field("aof_last_write_status", failing() ? "err" : "ok");
    if (!complete_) return;
    out.Field("aof_current_size", size());
    out.Field("aof_base_size", size_after_rewrite_);
    out.Field("aof_buffer_length", engine_.journal().pending().size());
    out.Field("aof_pending_bio_fsync", int{writer_.syncing()});
  });
  engine_.info().OnReset([this] { rewrites_.count = 0; });
}

}  // namespace keybell
