#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "engine/client.h"
#include "storage/scratch_file.h"

namespace keybell {

// In place of OK, once a replica has sent REPLCONF capa keybell.
inline constexpr std::string_view kKeybellsAnswer = "KEYBELL";

// What this server knows of a client that replicates it, or is about to.
struct Replica {
  enum class State : uint8_t {
    kIntroducing,  // has only sent REPLCONF
    kAwaitsTurn,   // needs a snapshot, which cannot be started yet
    kAwaitsSnapshot,
    kReceivesSnapshot,
    kOnline,
  };

  // Replicas that want the same can share a snapshot.
  struct Wants {
    bool operator==(const Wants&) const = default;

    bool keys = true;
    bool valkey_format = false;
  };

  // Whether the backlog must keep all from its position on.
  bool has_position() const { return state >= State::kAwaitsSnapshot && !snapshot_only; }

  Client& client;
  State state = State::kIntroducing;

  // As it has introduced itself.
  std::string host;
  int64_t port = 0;
  std::string name;  // as a supervisor knows it
  Wants wants;
  bool is_keybell = false;
  bool lacks_feeds = false;
  bool knows_both_ids = false;
  bool snapshot_only = false;
  bool acknowledges = true;  // one that sent SYNC does not

  std::shared_ptr<ScratchFile> snapshot;
  uint64_t snapshot_sent = 0;
  uint64_t position = 0;    // the offset of the next byte for it
  uint64_t output_end = 0;  // of what replication has given its client

  // The offsets that it has reported as applied, and as synced to its log. -1 before any.
  int64_t applied = -1;
  int64_t synced = -1;
  int64_t vouched = INT64_MAX;  // up to which those count for WAIT
  int64_t reported_at = 0;
  // Any input is a sign of life.
  uint64_t bytes_heard = 0;
  int64_t heard_at = 0;
};

}  // namespace keybell
