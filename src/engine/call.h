#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "base/random.h"
#include "base/result.h"
#include "engine/arguments.h"
#include "engine/command_table.h"
#include "keyspace/database.h"
#include "resp/reply.h"

namespace keybell {

class Engine;
class Journal;
struct Client;

inline constexpr std::string_view kNotForReplicas = "ERR Replica can't interact with the keyspace";
inline constexpr std::string_view kOutOfMemory =
    "OOM command not allowed when used memory > 'maxmemory'.";
inline constexpr std::string_view kStillLoading = "LOADING Redis is loading the dataset in memory";
inline constexpr std::string_view kReadOnlyReplica =
    "READONLY You can't write against a read only replica.";
inline constexpr std::string_view kClusterDisabled =
    "ERR This instance has cluster support disabled";

// What a blocked command waits for.
struct Wait {
  Args keys;
  // The command runs again when one of the keys changes and then holds this type.
  Type type;
  // Milliseconds; 0 is for ever. At the time-out the client gets a null array.
  int64_t timeout;
  // Also run again when a key goes or takes another type, so that the command can fail.
  bool needs_keys = false;
  // What to run in place of the original words, such as with "$" made definite.
  Args rerun_as = {};
  // Also run again at this time (Unix milliseconds, or kNever), and after a consumer group's
  // progress at one of the keys, which can bring that time forward.
  std::optional<int64_t> retry_at = {};
  // Writes another reply than the null array.
  std::function<void(Reply)> time_out_reply = {};
  // Whether CLIENT UNBLOCK can end it.
  bool interruptible = true;
};

// One execution of a command: all that its handler needs.
struct Call {
  std::string_view key() const { return args[1]; }
  Args args_from(size_t index) const { return args.subspan(index); }
  // Unix milliseconds. It stands still during a command or a transaction.
  int64_t now() const { return db.now(); }

  Random& random() const;
  // The longest string that a command may build.
  size_t max_string_size() const;
  // How much more a command may allocate, for a value that takes `held` bytes so far: within the
  // machine, and within `maxmemory` once other keys have been evicted. Asking takes system calls,
  // so ask only for large sizes.
  size_t memory_left(size_t held = 0) const;

  // The block that a large argument has to itself, the first time that it is asked for.
  SharedBlock HandOver(std::string_view argument) const;

  // False inside a transaction or a script, where a command answers as if it had timed out.
  bool may_block() const;
  // Ends a handler without a reply. A command that blocks again keeps its place and its time-out.
  Status Block(const Wait& wait) const;

  // A command that depends on time or chance, or that Redis or Valkey would not know, gives the log
  // its effects in place of its own words: call this once for each, at any point. They are kept
  // only if the command commits something. Ask logging() before any work to build them.
  bool logging() const { return journal != nullptr; }
  void LogAs(std::initializer_list<std::string_view> effect) const {
    if (logging()) LogAs(Args(effect));
  }
  void LogAs(Args effect) const;
  // A command is logged when it ends, after what its commits did to feeds. These are for one that
  // uses a stream and then commits to another key, since that stream may be such a feed.
  // Logs the effects that it has given so far.
  void LogSoFar() const;
  // Logs its own words, before the commits that it is now sure to make.
  void LogAhead() const;

  Args args;
  Database& db;
  Reply reply;
  const Command& command;
  Client& client;
  Engine& engine;
  Journal* journal;  // null while nothing is logged
};

// Makes a handler of a method of the rows' owner: Method<&PubSub::Publish>.
template <typename Owner>
Owner* OwnerOf(Status (Owner::*)(Call&));
template <auto kMethod>
Status Method(Call& call) {
  return (static_cast<decltype(OwnerOf(kMethod))>(call.command.owner)->*kMethod)(call);
}

}  // namespace keybell
