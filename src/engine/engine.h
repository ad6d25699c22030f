#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/random.h"
#include "engine/call.h"
#include "engine/clients.h"
#include "engine/command_table.h"
#include "engine/info.h"
#include "engine/job.h"
#include "engine/prefetcher.h"
#include "engine/request.h"
#include "engine/settings.h"
#include "keyspace/keyspace.h"

namespace keybell {

class Blocking;
class Transactions;

// One link of the admission chain: it may refuse a command before that runs or is queued, and again
// before its transaction runs.
class Gate {
 public:
  virtual Status Admit(const Client& client, const Command& command, Args args) = 0;

 protected:
  ~Gate() = default;
};

// Runs commands, one at a time and to completion. Parsed requests and the time go in, and replies
// come out in the clients' output queues; it does no I/O. Features register what they add with it.
class Engine {
 public:
  Engine(const Clock& clock, uint64_t random_seed);
  ~Engine();

  const Clock& clock() const { return clock_; }
  Random& random() { return random_; }
  Keyspace& keyspace() { return keyspace_; }
  Clients& clients() { return clients_; }
  CommandTable& commands() { return commands_; }
  Settings& settings() { return settings_; }
  Info& info() { return info_; }
  Blocking& blocking() { return *blocking_; }
  Transactions& transactions() { return *transactions_; }

  void AddJob(Job job) { jobs_.push_back(std::move(job)); }
  // A gate that has nothing to refuse should be switched off, so that it costs nothing.
  void SwitchGate(Gate& gate, bool on);

  // Runs the requests in order, and marks those that ran. It passes over clients that cannot run,
  // and stops early if slow commands use up a slice. Each client's requests must be adjacent.
  void Run(std::span<Request> requests);
  // Gives each job a slice.
  Wake RunJobs();

  // For what runs commands on a client's behalf. Execute is all that a request gets: admission,
  // then queueing or Invoke. Invoke runs the handler, and writes its error if it returns one.
  void Execute(Client& client, const Command* command, Args args);
  Status Admit(const Client& client, const Command& command, Args args);
  void Invoke(Client& client, const Command& command, Args args);

  uint64_t commands_processed() const { return commands_processed_; }

  void Stop() { stopping_ = true; }
  bool stopping() const { return stopping_; }

 private:
  void AddKeyspaceJobs();
  void Refuse(Client& client, Args args, const Status& refusal);
  void ReplyWithError(Client& client, const Status& error);

  const Clock& clock_;
  Random random_;
  Settings settings_;
  Info info_;
  CommandTable commands_;
  Keyspace keyspace_;
  Clients clients_;
  Prefetcher prefetcher_;
  std::vector<Gate*> gates_;
  std::vector<Job> jobs_;
  std::unique_ptr<Blocking> blocking_;
  std::unique_ptr<Transactions> transactions_;
  int64_t database_count_ = Keyspace::kDefaultDatabases;
  uint64_t commands_processed_ = 0;
  uint64_t error_replies_ = 0;
  bool stopping_ = false;
};

}  // namespace keybell
