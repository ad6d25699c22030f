#include "storage/log_writer.h"

#include "base/checksum.h"
#include "base/log.h"
#include "engine/statistics/statistics.h"
#include "storage/batch_line.h"

namespace keybell {
namespace {

// The first that fits. Even the last serves many changes, since an attempt that fails can be slow.
constexpr uint64_t kReserveAhead[] = {16 * kMiB, 2 * kMiB, 128 * kKiB};
constexpr int64_t kRetryMicros = 100 * kMicrosPerMilli;

}  // namespace

LogWriter::LogWriter(Engine& engine, Worker& worker) : engine_(engine), worker_(worker) {
  engine.keyspace().SetMayGoOn([this] { return !is_open() || KeepHeadroom().ok(); });
}

void LogWriter::Open(std::shared_ptr<File> file, uint64_t size, uint64_t position) {
  engine_.journal().Switch(true);
  file_ = std::move(file);
  file_size_ = reserved_ = size;
  position_ = synced_ = position;
  written_changes_ = synced_changes_ = engine_.journal().position();
  holds_.Release(synced_changes_);
  ApplyPolicy();
}

Status LogWriter::MoveTo(std::shared_ptr<File> file) {
  KB_TRY(WritePending());
  retired_.push_back({std::exchange(file_, std::move(file)), file_size_});
  file_size_ = reserved_ = 0;
  engine_.journal().StartAfresh();
  Sync({});
  return Ok();
}

Status LogWriter::WriteLastLine() {
  KB_TRY(WritePending());
  Sync({});
  worker_.Finish();
  return WriteBatch();
}

void LogWriter::Close() {
  if (!is_open()) return;
  const Status marked = WriteLastLine();
  HoldForUnwritten();
  if (!marked.ok())
    Log(LogLevel::kWarning, "The log ends without its last line: {}", marked.message());
  retired_.push_back({std::exchange(file_, nullptr), file_size_});
  must_mark_ = ragged_ = false;
  Sync({});
  worker_.Finish();
  engine_.journal().Switch(false);
  ApplyPolicy();
  SetTrouble(Ok());
}

void LogWriter::SetTrouble(Status trouble) {
  if (trouble.ok() != trouble_.ok()) {
    if (!trouble.ok()) {
      Log(LogLevel::kWarning, "Refusing writes until the log can take them: {}", trouble.message());
    } else if (is_open()) {
      Log(LogLevel::kNotice, "Writes are accepted again");
    }
    engine_.keyspace().PauseExpiry(Keyspace::Pause::kDisk, !trouble.ok());
  }
  trouble_ = std::move(trouble);
}

Status LogWriter::Reserve(uint64_t size) {
  const uint64_t needed = promised_size() + size + kHeadroom;
  Status reserved;
  for (const uint64_t ahead : kReserveAhead) {
    reserved = file_->Reserve(needed + ahead);
    if (!reserved.ok()) continue;
    reserved_ = needed + ahead;
    break;
  }
  return reserved;
}

// With less than this, ordinary commands would be refused while the log seemed well.
Status LogWriter::KeepHeadroom() { return room() < 2 * kHeadroom ? Reserve(kHeadroom) : Ok(); }

Status LogWriter::WriteBatch() {
  const LatencyMonitor::Timer timer(engine_.statistics().latency, "aof-write");
  if (ragged_) {
    KB_TRY(file_->Truncate(file_size_));
    reserved_ = file_size_;
  }
  Journal& journal = engine_.journal();
  const std::string_view commands = journal.pending();
  const std::string line = BatchLine{position_, commands.size(), Crc64(commands), synced_}.Format();
  const std::string_view pieces[] = {line, commands};
  ragged_ = true;
  KB_TRY(file_->Write(file_size_, pieces));
  ragged_ = false;
  file_size_ += line.size() + commands.size();
  position_ += line.size() + commands.size();
  journal.TakePending();
  written_changes_ = journal.position();
  return Ok();
}

Status LogWriter::WritePending() {
  engine_.journal().EndUnit();
  if (engine_.journal().pending().empty() && !must_mark_) return Ok();
  KB_TRY(WriteBatch());
  if (std::exchange(must_mark_, false)) {
    Sync({});
    worker_.Finish();
  }
  return Ok();
}

// Only the turn that made changes which could not be written waits for them, so reads go on.
void LogWriter::HoldForUnwritten() {
  const uint64_t changes = engine_.journal().position();
  if (changes > written_changes_ && std::exchange(unwritten_changes_held_, changes) != changes) {
    holds_.HoldAll(changes);
  }
}

Wake LogWriter::EndTurn(int64_t now, FunctionRef<void()> written) {
  if (!is_open()) {
    engine_.journal().TakePending();
    written();
    return {};
  }
  admitted_ = 0;
  const bool was_in_trouble = !trouble_.ok();
  if (!was_in_trouble || now >= next_retry_) {
    Status outcome = WritePending();
    if (outcome.ok()) outcome = KeepHeadroom();
    SetTrouble(std::move(outcome));
    next_retry_ = now + kRetryMicros;
  }
  written();

  HoldForUnwritten();
  if (policy_ == kSyncAlways && written_changes_ > synced_changes_)
    holds_.HoldAll(written_changes_);
  holds_.HoldChosen(engine_.journal().position());

  const Wake wake = SyncByPolicy(now);
  if (!trouble_.ok()) return Earlier(wake, {.steady = next_retry_});
  return was_in_trouble ? Wake::Now() : wake;  // expiry has yet to learn that it may go on
}

Wake LogWriter::SyncByPolicy(int64_t now) {
  if (written_changes_ == synced_changes_ || syncing()) return {};
  if (!std::exchange(hurried_, false) && !holds_.any() && !holds_.sync_demanded()) {
    if (policy_ == kSyncNever) return {};
    if (policy_ != kSyncAlways && now < next_periodic_sync_) return {.steady = next_periodic_sync_};
  }
  next_periodic_sync_ = now + kMicrosPerSecond;
  Sync({});
  return {};
}

void LogWriter::Sync(std::function<void()> then) {
  ++syncs_under_way_;
  worker_.Post(
      [retired = std::exchange(retired_, {}), file = file_]() -> Status {
        for (const Retired& old : retired) {
          KB_TRY(old.file->Truncate(old.size));
          KB_TRY(old.file->Sync());
        }
        return file ? file->Sync() : Ok();
      },
      [this, position = position_, changes = written_changes_,
       started = engine_.clock().SteadyMicros(), then = std::move(then)](const Status& synced) {
        --syncs_under_way_;
        engine_.statistics().latency.Note("aof-fsync", engine_.clock().SteadyMicros() - started);
        // The kernel may have dropped the pages, and would call a second try a success.
        if (!synced.ok())
          engine_.Fail(Error("stopping, since the log may not be on disk: {}", synced.message()));
        if (!engine_.failure().ok()) return;
        synced_ = position;
        synced_changes_ = changes;
        holds_.Release(changes);
        if (then) then();
      });
}

}  // namespace keybell
