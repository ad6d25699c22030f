// The part of Replicas that serves a full sync.

#include <algorithm>
#include <set>
#include <string>

#include "base/log.h"
#include "replication/replicas.h"

namespace keybell {

using enum Replica::State;

// Each file stays on disk until its slowest replica has read it.
bool Replicas::HasRoomForSnapshot() const {
  constexpr size_t kMostFiles = 3;
  std::set<const ScratchFile*> files;
  for (const Replica* replica : attached_) {
    if (replica->snapshot != nullptr) files.insert(replica->snapshot.get());
  }
  return files.size() < kMostFiles;
}

// One snapshot serves all that are waiting for the same kind.
void Replicas::StartSnapshot() {
  const Replica::Wants wants = (*std::ranges::find(attached_, kAwaitsTurn, &Replica::state))->wants;
  std::shared_ptr<ScratchFile> file;
  const Status started = [&]() -> Status {
    KB_TRY(file, ScratchFile::Create(storage_.disk()));
    return storage_.TakeSnapshot(
        {.path = file->former_name(),
         .aux = {{"aof-base", "0"},
                 {"repl-stream-db", std::to_string(leading_ ? 0 : stream_db_())}},
         .done = [this, weak = std::weak_ptr(file)](
                     const Result<uint64_t>& size) { EndSnapshot(weak.lock(), size); },
         .scratch = file->file(),
         .with_keys = wants.keys,
         .for_valkey = wants.valkey_format});
  }();
  engine_.journal().Deliver();
  engine_.journal().StartAfresh();
  SettleSparedFeed();
  // With this replica's own writes the snapshot is like no other data, so nobody may know its ID.
  const std::string id = history_.diverged() ? NewReplicationId() : history_.id();

  for (Replica* replica : attached_) {
    if (replica->state != kAwaitsTurn || replica->wants != wants) continue;
    replica->state = kAwaitsSnapshot;
    replica->snapshot = file;
    replica->position = history_.offset();
    if (!started.ok()) {
      Drop(*replica, fmt::format("its snapshot cannot be taken: {}", started.message()));
    } else if (replica->acknowledges) {
      Write(*replica, fmt::format("+FULLRESYNC {} {}\r\n", id, history_.offset()));
    }
  }
}

void Replicas::EndSnapshot(const std::shared_ptr<ScratchFile>& file, const Result<uint64_t>& size) {
  if (file == nullptr) return;  // all that wanted it have gone
  if (size.ok()) file->set_size(*size);
  for (Replica* replica : attached_) {
    if (replica->snapshot != file) continue;
    if (!size.ok()) {
      Drop(*replica, fmt::format("its snapshot failed: {}", size.message()));
      continue;
    }
    Log(LogLevel::kNotice, "Sending replica {}:{} a snapshot of {} bytes", replica->host,
        replica->port, *size);
    replica->state = kReceivesSnapshot;
    Write(*replica, fmt::format("${}\r\n", *size));
  }
}

Status Replicas::SendSnapshot(Replica& replica, size_t window) {
  // Just fills one of the queue's blocks.
  constexpr uint64_t kPiece = 255 * kKiB;
  OutputQueue& output = replica.client.output;
  const ScratchFile& snapshot = *replica.snapshot;
  while (output.size() < window && replica.snapshot_sent < snapshot.size()) {
    const size_t size = std::min(kPiece, snapshot.size() - replica.snapshot_sent);
    char* room = output.Reserve(size);
    KB_TRY(snapshot.file()->Read(replica.snapshot_sent, {room, size}));
    output.Commit(room + size);
    replica.snapshot_sent += size;
    replica.output_end += size;
    engine_.clients().Attend(replica.client);
  }
  if (replica.snapshot_sent < snapshot.size()) return Ok();
  replica.snapshot.reset();
  GoOnline(replica);
  if (replica.snapshot_only) {
    replica.position = UINT64_MAX;  // it is behind nothing
    engine_.clients().Finish(replica.client);
  }
  return Ok();
}

}  // namespace keybell
