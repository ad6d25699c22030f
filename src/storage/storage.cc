#include "storage/storage.h"

#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "storage/storage_commands.h"

namespace keybell {
namespace {

constexpr int64_t kServeWhileLoadingMicros = 5 * kMicrosPerMilli;

SettingValue FileNameValue(std::string& name, std::string_view setting) {
  return {[&name] { return name; },
          [&name, setting](std::string_view text) {
            if (text.empty()) return Error("{} can't be empty", setting);
            if (text.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos ||
                text == "." || text == "..") {
              return Error("{} can't be a path, just a name", setting);
            }
            name = text;
            return Ok();
          }};
}

SettingValue StopRequestValue(StopRequest& request) {
  return {[&request]() -> std::string {
            std::string text = !request.save ? "" : *request.save ? " save" : " nosave";
            text.append(request.now ? " now" : "").append(request.force ? " force" : "");
            return text.empty() ? "default" : text.substr(1);
          },
          [&request](std::string_view text) {
            StopRequest parsed;
            for (const std::string& word :
                 SplitWords(ToLower(text)).value_or(std::vector<std::string>{""})) {
              if ((word == "save" || word == "nosave") && !parsed.save) {
                parsed.save = word == "save";
              } else if (word == "force") {
                parsed.force = true;
              } else if (word == "now") {
                parsed.now = true;
              } else if (word != "default") {
                return Error(
                    "argument(s) must be one of the following: default, save, nosave, now, force");
              }
            }
            request = parsed;
            return Ok();
          }};
}

// About what a command adds to the log, or more.
uint64_t LoggedSize(Args args) {
  uint64_t size = 0;
  for (const std::string_view word : args) size += Reply::BulkRoom(word.size());
  return size;
}

}  // namespace

Storage::Storage(Engine& engine, const Disk& disk)
    : Gate(Stage::kDisk),
      engine_(engine),
      disk_(disk),
      progress_(engine.clock()),
      snapshot_(engine, disk),
      log_(engine, disk, names_, snapshot_),
      dump_(engine, disk, names_, snapshot_, log_),
      commands_(std::make_unique<StorageCommands>(engine, *this)) {
  AddSettings();
  engine.info().Add("Persistence", [this](InfoWriter& out) { progress_.WriteInfo(out); });
  engine.AddJob([this](const TimeSlice& slice) { return RunJob(slice); });
  engine.SetLastJob([this](const TimeSlice& slice) { return EndTurn(slice.start()); });
  engine.BeforeStop([this](const StopRequest& request) { return PrepareToStop(Resolve(request)); });
}

Storage::~Storage() = default;

void Storage::AddSettings() {
  Settings& settings = engine_.settings();
  settings.Add(
      {"dbfilename", FileNameValue(names_.dump, "dbfilename"), "The snapshot's name.", kProtected});
  settings.Add({"appenddirname", FileNameValue(names_.log_folder, "appenddirname"),
                "The name of the log's folder.", kFixed});
  settings.Add({"appendfilename", FileNameValue(names_.log, "appendfilename"),
                "What the names of the log's files start with.", kFixed});
  settings.Add({"shutdown-on-sigint", StopRequestValue(on_sigint_),
                "SHUTDOWN's options, for SIGINT.", kManyWords});
  settings.Add({"shutdown-on-sigterm", StopRequestValue(on_sigterm_),
                "SHUTDOWN's options, for SIGTERM.", kManyWords});
  settings.Add(
      {"aof-load-truncated", YesNoValue(cut_torn_end_),
       "Cut off the torn end that a crash leaves on the log. With no, it stops start-up."});
}

Status Storage::Admit(const Client& client, const Command& command, Args args) {
  if (progress_.loading() && !command.Has(kLoading)) [[unlikely]] {
    return Error(kStillLoading);
  }
  if (!command.Has(kWrite)) return Ok();
  if (log_.wanted() || !log_.writer().trouble().ok()) {
    const Status room = log_.MakeRoom(LoggedSize(args));
    if (!room.ok() && !client.script_has_written) {
      return Error("MISCONF Errors writing to the AOF file: {}", room.message());
    }
  }
  if (!dump_.stops_writes() || client.script_has_written) return Ok();
  return Error(
      "MISCONF Writes are refused, as stop-writes-on-bgsave-error says, until a snapshot can be "
      "saved: {}",
      dump_.saves().last().message());
}

std::function<Status(size_t)> Storage::ServingWhileLoading(
    const std::function<void()>& serve_clients) {
  return [this, &serve_clients, served_at = engine_.clock().SteadyMicros()](size_t bytes) mutable {
    progress_.Advance(bytes);
    if (engine_.clock().SteadyMicros() - served_at >= kServeWhileLoadingMicros) {
      serve_clients();
      served_at = engine_.clock().SteadyMicros();
    }
    return engine_.stopping() ? Error("stopped") : Ok();
  };
}

Wake Storage::EndTurn(int64_t now) {
  Wake followers;
  const Wake log = log_.writer().EndTurn(now, [&] {
    if (follower_ != nullptr) followers = follower_->AfterWrite(now);
  });
  return Earlier(log, followers);
}

Wake Storage::RunJob(const TimeSlice& slice) {
  if (!started_) return {};
  disk_.log_worker.Poll();
  disk_.snapshot_worker.Poll();
  log_.CloseIfUnwanted();
  const Wake next_work = busy() || torn_ ? Wake{} : StartDueWork(slice.start());
  return Earlier(next_work, snapshot_.Continue(slice));
}

Wake Storage::StartDueWork(int64_t now) {
  const int64_t rewrite_at = log_.rewrites().scheduled ? 0 : log_.RewriteDueAt();
  const int64_t save_at = dump_.saves().scheduled ? 0 : dump_.SaveDueAt();
  if (std::min(rewrite_at, save_at) > now) return {.steady = std::min(rewrite_at, save_at)};
  // Taking turns, neither can starve the other.
  if (rewrite_at <= now && (save_at > now || !std::exchange(rewrote_last_, false))) {
    rewrote_last_ = true;
    log_.Rewrite();
  } else {
    dump_.Save();
  }
  return busy() ? Wake{} : Wake::Now();
}

void Storage::FinishWork(const std::function<void()>& meanwhile) {
  while (busy() && engine_.failure().ok()) {
    if (!snapshot_.Continue(TimeSlice(engine_.clock(), kServeWhileLoadingMicros)).is_now()) {
      disk_.log_worker.Finish();
      disk_.snapshot_worker.Finish();
    }
    disk_.snapshot_worker.Poll();
    if (meanwhile) meanwhile();
  }
}

Status Storage::StartLog(const std::function<void()>& meanwhile) {
  log_.Rewrite();
  FinishWork(meanwhile);
  if (log_.complete()) return Ok();
  return Error("cannot start the log: {}", log_.rewrites().last().message());
}

Status Storage::SaveNow(std::string_view bookmark) {
  KB_TRY(CheckIsWhole());
  FinishWork();
  if (!engine_.failure().ok()) return Error(engine_.failure().message());
  dump_.Save(bookmark);
  FinishWork();
  const Status& outcome = engine_.failure().ok() ? dump_.saves().last() : engine_.failure();
  return outcome.ok() ? Ok() : Error(outcome.message());
}

StopRequest Storage::Resolve(const StopRequest& request) const {
  if (request.signal == 0) return request;
  return request.signal == SIGINT ? on_sigint_ : on_sigterm_;
}

Status Storage::PrepareToStop(const StopRequest& request) {
  // A log that is only being started is the one place that will hold the data, so it may finish.
  if (log_.complete() || !log_.wanted() || !started_)
    snapshot_.Abort(Error("the server is stopping"));
  FinishWork();
  if (started_) {
    log_.CloseIfUnwanted();
    const std::string bookmark =
        follower_ == nullptr || engine_.busy() ? "" : follower_->Bookmark();
    Status safe;
    // In the middle of a script or a transaction, the data is in no state to be stored.
    if (log_.wanted() && !log_.complete() && !engine_.busy() && !torn_) safe = StartLog();
    if (request.save.value_or(dump_.has_save_points() && !torn_)) {
      safe = SaveNow(bookmark);
      // The log has it all, so only a snapshot that was asked for by name keeps the server up.
      if (!request.save && log_.complete()) safe = Ok();
    }
    if (!safe.ok() && !request.force) {
      Log(LogLevel::kWarning, "Not stopping, since data would be lost: {}", safe.message());
      return safe;
    }
    if (!bookmark.empty() && log_.complete()) {
      engine_.journal().Share(nullptr);
      engine_.journal().Note(0, std::string(kBookmarkNote) + bookmark);
    }
  }
  log_.Close();
  return Ok();
}

}  // namespace keybell
