#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/info.h"
#include "replication/backlog.h"

namespace keybell {

// A point in a replication stream. Servers that are at the same one hold the same data.
struct Place {
  // The form in which storage keeps it over a clean stop.
  static std::optional<Place> Parse(std::string_view text);
  std::string Format() const;

  std::string id;
  uint64_t offset = 0;
  int db = 0;  // that the stream has selected
};

std::string NewReplicationId();
bool IsReplicationId(std::string_view text);

// The stream that made this server's data: what it is called, how far it has got, and its last
// bytes. Until a server has a replica or a primary it keeps none, and is not `active`.
class History {
 public:
  History() { Forget(); }

  bool active() const { return active_; }
  const std::string& id() const { return id_; }
  uint64_t offset() const { return backlog_.end(); }
  Backlog& backlog() { return backlog_; }

  // The data is now as the stream had it at that point.
  void Begin(std::string id, uint64_t offset);
  // The stream goes on under another name, or under a new one of our own.
  void Rename(std::string id);
  void Branch();
  // The data is no longer known to match any stream.
  void Forget() { ForgetAndCountFrom(offset()); }
  // The same for data that is being thrown away, so that Sentinel does not take it for recent.
  void Clear() { ForgetAndCountFrom(0); }
  // Whether a replica that has the stream `id` up to `offset` can be sent just the rest.
  bool Continues(std::string_view id, uint64_t offset) const;

  // The offset up to which changes are in the log, if there is one. No peer learns of more.
  uint64_t written() const { return written_; }
  void MarkWritten() { written_ = offset(); }

  // A replica's own clients have written, so its data is more than the stream's.
  bool diverged() const { return diverged_; }
  void MarkDiverged() { diverged_ = true; }

  void WriteInfo(InfoWriter& out, size_t backlog_size) const;

 private:
  void ForgetAndCountFrom(uint64_t offset);

  std::string id_;
  std::string former_id_;  // names the same stream, up to former_end_
  uint64_t former_end_ = 0;
  Backlog backlog_;
  uint64_t written_ = 0;
  bool active_ = false;
  bool diverged_ = false;
};

}  // namespace keybell
