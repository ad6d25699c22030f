#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "base/random.h"
#include "engine/annex.h"
#include "engine/call.h"
#include "engine/clients.h"
#include "engine/command_table.h"
#include "engine/hooks.h"
#include "engine/info.h"
#include "engine/job.h"
#include "engine/journal.h"
#include "engine/output_holds.h"
#include "engine/prefetcher.h"
#include "engine/request.h"
#include "engine/settings.h"
#include "keyspace/keyspace.h"

namespace keybell {

class Acl;
class Blocking;
class MemoryLimit;
class Transactions;
struct Statistics;

// How to stop: whether to save a snapshot first, if not as the settings say, and whether to stop
// although that fails.
struct StopRequest {
  std::optional<bool> save;
  bool force = false;
  int signal = 0;    // if one asked for it, the settings say how
  bool now = false;  // without waiting for replicas
};

// Can put a stop off for a while.
class StopDelayer {
 public:
  // If this returns true, it later calls Engine::Stop again, with `now`.
  virtual bool Delay(const StopRequest& request) = 0;
  // Returns whether a stop was waiting.
  virtual bool Abort() = 0;

 protected:
  ~StopDelayer() = default;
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
  Journal& journal() { return journal_; }
  OutputHolds& holds() { return holds_; }
  Acl& acl() { return *acl_; }
  Blocking& blocking() { return *blocking_; }
  MemoryLimit& memory_limit() { return *memory_limit_; }
  Statistics& statistics() { return *statistics_; }

  void AddJob(Job job) { jobs_.push_back(std::move(job)); }
  // One job that runs after all others and after all commands of a turn, before output leaves.
  void SetLastJob(Job job) { last_job_ = std::move(job); }
  // `check` is called before each batch of requests, and before and after a turn's jobs: whenever
  // the server is about to act or to speak, however long it has stood still.
  void SetLeaseCheck(std::function<void()> check) { lease_check_ = std::move(check); }
  // A hook that has nothing to do should be switched off, so that it costs nothing.
  void SwitchGate(Gate& gate, bool on);
  void SwitchDeferrer(Deferrer& deferrer, bool on);
  void SwitchWatcher(CommandWatcher& watcher, bool on);
  void ResumeDeferred();
  void AddAnnex(Annex& annex) { annexes_.push_back(&annex); }
  const std::vector<Annex*>& annexes() const { return annexes_; }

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

  // A script that keeps the thread for long calls this often, between its commands. Other clients'
  // requests are then answered inside its unit and on its clock, so a gate must refuse all that are
  // not kAllowBusy. Returns whether a signal has asked the server to stop.
  bool ServeWhileBusy(Client& running);
  // `turn` does that. Unless `all_logged`, this turn's earlier output may not leave.
  void OnBusy(std::function<bool(Client& running, bool all_logged)> turn) {
    busy_turn_ = std::move(turn);
  }
  // True within such a turn.
  bool busy() const { return busy_; }

  // Repeats a command of the log or of a primary: no admission, and an error is returned. Only a
  // primary's is counted and watched.
  Status Replay(Client& client, const Command& command, Args args);
  // Gives the argument of a logged PING to the annex that it is for.
  Status ApplyNote(int db, std::string_view note);

  uint64_t commands_processed() const { return commands_processed_; }

  // `prepare` makes the data safe. If it fails, so does Stop, and the server goes on.
  void BeforeStop(std::function<Status(const StopRequest&)> prepare) {
    before_stop_ = std::move(prepare);
  }
  void SetStopDelayer(StopDelayer& delayer) { stop_delayer_ = &delayer; }
  // If it succeeds and the engine is not stopping(), the stop has been put off.
  Status Stop(const StopRequest& request);
  bool AbortStop() { return stop_delayer_ != nullptr && stop_delayer_->Abort(); }
  // Stops at once. No more output may leave.
  void Fail(Status cause);
  const Status& failure() const { return failure_; }
  bool stopping() const { return stopping_; }

 private:
  void InvokeRenamed(Client& client, const Command& command, Args args);
  void Dispatch(Client& client, const Command* command, Args args);
  void RunWhileBusy(std::span<Request> requests);
  size_t RunSome(std::span<Request> requests, int64_t look_at);
  bool Defer(const Request& request);
  Status RunWatched(Call& call) const;
  void TellWatchers(void (CommandWatcher::*hook)(const Call&), const Call& call) const;
  void Refuse(Client& client, const Command* command, Args args, const Status& refusal);
  void ReplyWithError(Client& client, const Status& error);
  void Handle(Call& call);
  void HandleTimed(Call& call);

  const Clock& clock_;
  Random random_;
  Settings settings_;
  Info info_;
  CommandTable commands_;
  Keyspace keyspace_;
  Journal journal_{keyspace_};
  Clients clients_;
  OutputHolds holds_{clients_, journal_};
  Prefetcher prefetcher_;
  std::vector<Gate*> gates_;
  std::vector<Deferrer*> deferrers_;
  std::vector<CommandWatcher*> watchers_;
  std::vector<Annex*> annexes_;
  std::vector<Job> jobs_;
  Job last_job_;
  std::function<void()> lease_check_;
  std::vector<uint64_t> deferred_ids_;
  std::function<Status(const StopRequest&)> before_stop_;
  std::function<bool(Client&, bool)> busy_turn_;
  StopDelayer* stop_delayer_ = nullptr;
  Status failure_;
  std::unique_ptr<Statistics> statistics_;
  std::unique_ptr<Acl> acl_;
  std::unique_ptr<Blocking> blocking_;
  std::unique_ptr<Transactions> transactions_;
  std::unique_ptr<MemoryLimit> memory_limit_;
  int64_t database_count_ = Keyspace::kDefaultDatabases;
  uint64_t commands_processed_ = 0;
  bool stopping_ = false;
  bool busy_ = false;
  bool was_busy_ = false;  // during the present Run
};

}  // namespace keybell
