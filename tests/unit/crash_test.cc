#include <algorithm>
#include <array>
#include <deque>

#include "storage/storage.h"
#include "support/stored_server.h"

namespace keybell {
namespace {

using Config = StoredServer::Config;

// Every state that the data has been in, and the oldest that each kind of crash may go back to.
struct History {
  size_t now() const { return states.size() - 1; }
  std::optional<size_t> Find(const Contents& contents) const {
    const auto found = std::find(states.rbegin(), states.rend(), contents);
    if (found == states.rend()) return std::nullopt;
    return states.rend() - found - 1;
  }
  void Promise(size_t state, bool through_power_cut) {
    safe_from_kill = std::max(safe_from_kill, state);
    if (through_power_cut) safe_from_power_cut = std::max(safe_from_power_cut, state);
  }

  std::vector<Contents> states = {{}};
  size_t safe_from_kill = 0;
  size_t safe_from_power_cut = 0;
};

// A folder as a crash has left it, and the oldest states that it may give: now, and after a power
// cut that comes next.
struct Crash {
  std::unique_ptr<SimulatedDisk> disk;
  size_t oldest;
  size_t oldest_synced;
  std::string moment;
};

// Runs a server through several lives of random work. At each file operation and after each turn
// it crashes a copy of the disk, starts another server on that, and compares with the history.
class Simulation {
 public:
  // Each file operation fails with the chance `fault_rate`.
  Simulation(uint64_t seed, double fault_rate) : random_(seed), fault_rate_(fault_rate) {}

  void Run() {
    constexpr int kLives = 4;
    next_ = {std::make_unique<SimulatedDisk>(clock_)};
    for (int life = 0; life < kLives && !Failed(); ++life) Live();
  }
  size_t restarts() const { return restarts_; }

 private:
  struct Request {
    std::string line;
    size_t state;
    // The number of changes to the log's settings before it, if the log promised anything then.
    std::optional<int> era;
  };
  struct Caller {
    Session session;
    std::deque<Request> unanswered;
  };

  static bool Failed() { return testing::Test::HasFailure(); }
  bool OneIn(uint64_t count) { return random_.Below(count) == 0; }
  std::string Pick(std::initializer_list<const char*> words) {
    return words.begin()[random_.Below(words.size())];
  }

  Config DrawConfig() {
    return {{"appendonly", Pick({"yes", "yes", "no"})},
            {"appendfsync", Pick({"always", "always", "auto", "everysec", "no"})},
            {"save", Pick({"", "", "3600 1", "2 5"})},
            {"auto-aof-rewrite-min-size", Pick({"600", "64mb"})}};
  }

  void Live() {
    const Crash start = std::exchange(next_, {});
    SimulatedDisk& disk = *start.disk;
    // Whatever was lost is no longer part of the history.
    const auto state = Restart(start, false);
    if (!state) return;
    history_.states.resize(*state + 1);
    history_.safe_from_kill = *state;
    history_.safe_from_power_cut = start.oldest_synced;

    const Config config = DrawConfig();
    policy_ = config.at("appendfsync");
    StoredServer server(clock_, disk, config, random_.Next());
    server.set_tick(OneIn(2) ? 0 : 300);
    server.log_worker().set_pace(random_.Fraction());
    server.snapshot_worker().set_pace(0.2 + random_.Fraction());
    moments_ = 0;
    disk.SetHook([&](std::string_view operation) {
      CrashAt(disk, operation);
      return random_.Fraction() < fault_rate_ ? Error("injected") : Ok();
    });
    const std::string error = server.Start();
    if (!error.empty()) {
      EXPECT_THAT(error, testing::HasSubstr("injected"));
      return;
    }
    Serve(server, disk);
    // Only what another program has touched is in doubt.
    EXPECT_FALSE(disk.Files().contains("dump.rdb.kept"));
  }

  void Serve(StoredServer& server, SimulatedDisk& disk) {
    constexpr int kTurns = 25;
    if (server.storage().log().complete()) history_.Promise(history_.now(), true);
    std::array callers = {Caller{server.Connect()}, Caller{server.Connect()},
                          Caller{server.Connect()}};
    for (int turn = 1; turn <= kTurns && !server.engine().stopping() && !Failed(); ++turn) {
      for (uint64_t left = random_.Below(4); left > 0; --left) {
        Act(server, callers[random_.Below(callers.size())]);
      }
      if (turn == kTurns && OneIn(2)) Stop(server);
      server.EndTurn();
      for (Caller& caller : callers) Hear(server, caller);
      CrashAt(disk, "the end of a turn");
      const auto pause = static_cast<int64_t>(random_.Below(kMicrosPerSecond / 2));
      clock_.steady += pause;
      clock_.wall += pause;
    }
    if (OneIn(3)) next_ = CrashNow(disk, "the end");
  }

  void Stop(StoredServer& server) {
    Engine& engine = server.engine();
    if (engine.stopping()) return;
    const bool save = OneIn(3);
    const bool keeps_all =
        save || server.storage().log().wanted() || server.storage().dump().has_save_points();
    const bool stopped = engine.Stop({save ? std::optional(true) : std::nullopt}).ok();
    EXPECT_TRUE(stopped || fault_rate_ > 0);
    // After a fault, changes that nobody was told of may be lost.
    if (stopped && engine.failure().ok() && (save || (keeps_all && fault_rate_ == 0))) {
      history_.Promise(history_.now(), true);
    }
  }

  // No two are alike, and repeating or skipping one shows.
  std::string DrawWrite() {
    const uint64_t key = random_.Below(2);
    const int value = ++writes_;
    switch (random_.Below(8)) {
      case 0:
        return fmt::format("SET string{} {:0>{}}", key, value, 1 + random_.Below(150));
      case 1:
        return fmt::format("RPUSH list {}", value);
      case 2:
        return fmt::format("HINCRBY hash field{} {}", key, value);
      case 3:
        return fmt::format("INCRBY count {}", value);
      case 4:
        return Pick({"DEL list hash", "SWAPDB 0 1", "SELECT 0", "SELECT 1", "FLUSHDB"});
      default:
        return fmt::format("APPEND string{} {}", key, value);
    }
  }

  void Act(StoredServer& server, Caller& caller) {
    const uint64_t choice = random_.Below(32);
    if (choice < 14) return Ask(server, caller, DrawWrite());
    if (choice < 19) {
      for (const std::string& line :
           {std::string("MULTI"), DrawWrite(), DrawWrite(), DrawWrite(), std::string("EXEC")}) {
        Ask(server, caller, line);
      }
    } else if (choice < 28) {
      Ask(server, caller,
          Pick({"GET count", "GET count", "WAITAOF 1 0 900", "WAITAOF 1 0 900", "SAVE", "BGSAVE",
                "BGREWRITEAOF"}));
    } else if (choice < 31 && caller.session.client().CanRun()) {
      ++era_;
      Ask(server, caller, "CONFIG SET appendonly " + Pick({"yes", "yes", "no"}));
    } else if (caller.session.client().CanRun()) {
      ++era_;
      policy_ = Pick({"always", "everysec", "no"});
      Ask(server, caller, "CONFIG SET appendfsync " + policy_);
    }
  }

  void Ask(StoredServer& server, Caller& caller, const std::string& line) {
    if (server.engine().stopping() || !caller.session.SendLine(line)) return;
    if (!server.engine().failure().ok()) return;
    Contents contents = server.contents();
    if (contents != history_.states.back()) history_.states.push_back(std::move(contents));
    AppendLog& log = server.storage().log();
    // Reads go on when a write to the log has failed, and may then show what it lacks.
    const bool promises = log.wanted() && log.complete() && log.writer().trouble().ok();
    caller.unanswered.push_back(
        {line, history_.now(), promises ? std::optional(era_) : std::nullopt});
  }

  void Hear(StoredServer& server, Caller& caller) {
    for (const std::string& reply : caller.session.Collect()) {
      const Request request = std::move(caller.unanswered.front());
      caller.unanswered.pop_front();
      if (request.line == "SAVE" ? reply == "OK" : request.line[0] == 'W' && reply == "[1 0]") {
        history_.Promise(request.state, true);
      } else if (request.era == era_ && reply[0] != '-' && server.engine().failure().ok()) {
        history_.Promise(request.state, policy_ == "always");
      }
    }
  }

  Crash CrashNow(const SimulatedDisk& disk, std::string_view moment) {
    const Crash alive{nullptr, history_.safe_from_kill, history_.safe_from_power_cut};
    return CrashOf(disk, alive, moment);
  }

  Crash CrashOf(const SimulatedDisk& disk, const Crash& before, std::string_view moment) {
    const bool kill = OneIn(3);
    return {kill ? disk.AfterKill() : disk.AfterPowerCut(random_),
            kill ? before.oldest : before.oldest_synced, before.oldest_synced,
            fmt::format("{}a {} at {}; ", before.moment, kill ? "kill" : "power cut", moment)};
  }

  // Between operations that only look, nothing has changed.
  static bool OnlyLooks(std::string_view operation) {
    return std::ranges::any_of(std::array{"stat", "list", "open", "read", "lock", "reserve"},
                               [&](const char* action) { return operation.starts_with(action); });
  }

  void CrashAt(const SimulatedDisk& disk, std::string_view moment) {
    // Any of these moments is as likely as another to be where the next life starts.
    if (OnlyLooks(moment) && next_.disk) return;
    Crash crash = CrashNow(disk, moment);
    const auto state = Restart(crash, OneIn(20));
    if (state && OneIn(6)) ExpectNothingNewerIn(crash, *state);
    if (OneIn(++moments_)) next_ = std::move(crash);
  }

  // Starts a server on a copy of the folder, and gives the place of its data in the history.
  std::optional<size_t> Restart(const Crash& crash, bool crash_again) {
    if (Failed()) return std::nullopt;
    ++restarts_;
    const auto disk = crash.disk->AfterKill();
    if (crash_again) {
      disk->SetHook([&](std::string_view operation) {
        if (!OnlyLooks(operation)) Restart(CrashOf(*disk, crash, operation), false);
        return Ok();
      });
    }
    StoredServer server(clock_, *disk, {{"appendonly", crash_again ? "yes" : Pick({"yes", "no"})}});
    const std::string error = server.Start();
    EXPECT_EQ(error, "") << crash.moment << testing::PrintToString(crash.disk->Files());
    if (!error.empty()) return std::nullopt;
    const auto state = history_.Find(server.contents());
    EXPECT_TRUE(state) << crash.moment
                       << "no such state: " << testing::PrintToString(server.contents());
    EXPECT_GE(state, crash.oldest) << crash.moment << testing::PrintToString(crash.disk->Files());
    return state;
  }

  // Loads the dump alone, and the log alone.
  void ExpectNothingNewerIn(const Crash& crash, size_t served) {
    for (const char* start : {"dump.rdb", "appendonlydir/"}) {
      Crash part{std::make_unique<SimulatedDisk>(clock_), 0, 0, crash.moment + start};
      for (auto& [path, bytes] : crash.disk->Files()) {
        if (path.starts_with(start)) part.disk->Put(path, std::move(bytes));
      }
      const auto state = Restart(part, false);
      // An earlier state that came again says nothing.
      if (!state || std::ranges::count(history_.states, history_.states[*state]) > 1) continue;
      EXPECT_LE(*state, served) << part.moment << testing::PrintToString(crash.disk->Files());
    }
  }

  LogCapture log_{LogLevel::kNothing};
  FakeClock clock_;
  Random random_;
  double fault_rate_;
  History history_;
  Crash next_;
  std::string policy_;
  int era_ = 0;
  int writes_ = 0;
  uint64_t moments_ = 0;
  size_t restarts_ = 0;
};

// With --gtest_shuffle --gtest_repeat=N, each round has other seeds.
size_t Simulate(uint64_t seeds, double fault_rate) {
  const uint64_t first =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * seeds : 0;
  size_t restarts = 0;
  for (uint64_t seed = first; seed < first + seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Simulation simulation(seed, fault_rate);
    simulation.Run();
    restarts += simulation.restarts();
  }
  return restarts;
}

TEST(Crashes, LoseNothingThatWasPromised) { EXPECT_GT(Simulate(3, 0), 2000); }

TEST(Crashes, LoseNothingThatWasPromisedAlthoughOperationsFail) {
  EXPECT_GT(Simulate(4, 0.02), 1000);
}

}  // namespace
}  // namespace keybell
