#include <algorithm>
#include <memory>

#include "engine/admin/admin.h"
#include "engine/statistics/secrets.h"

namespace keybell {
namespace {

std::string SourceOf(const Client& client) {
  if (client.caller != nullptr) return "lua";
  const std::string& address = client.peer.address;
  return client.peer.unix_socket ? "unix:" + address.substr(0, address.rfind(':')) : address;
}

// Shows every command to the clients that asked. Its hooks are on only while there is one.
class Monitors final : public CommandWatcher, public Gate {
 public:
  explicit Monitors(Engine& engine) : Gate(Stage::kReplication), engine_(engine) {}

  // MONITOR
  Status Join(Call& call) {
    if (!call.may_block()) return Error("ERR MONITOR isn't allowed for DENY BLOCKING client");
    if (call.client.monitors || call.client.role != Client::Role::kOrdinary) return Ok();
    call.client.monitors = true;
    clients_.push_back(&call.client);
    SwitchHooks();
    return call.reply.Ok();
  }

  void Leave(Client& client) {
    if (!std::exchange(client.monitors, false)) return;
    std::erase(clients_, &client);
    SwitchHooks();
  }

  Status Admit(const Client& client, const Command& command, Args /*args*/) override {
    if (!client.principal().monitors || !command.Has(kReadOnly | kWrite | kMayReplicate))
      return Ok();
    return Error(kNotForReplicas);
  }

  // A script is shown before its commands, and EXEC after its own.
  void BeforeCommand(const Call& call) override {
    runs_again_ = call.client.waiter != nullptr;
    if (call.command.Has(kSkipMonitor)) Show(call);
  }
  void AfterCommand(const Call& call) override {
    if (!runs_again_ && !call.command.Has(kSkipMonitor | kAdmin)) Show(call);
  }

 private:
  void SwitchHooks() {
    engine_.SwitchWatcher(*this, !clients_.empty());
    engine_.SwitchGate(*this, !clients_.empty());
  }

  void Show(const Call& call) {
    const int64_t now = engine_.clock().WallMicros();
    std::string line = fmt::format("{}.{:06} [{} {}]", now / kMicrosPerSecond,
                                   now % kMicrosPerSecond, call.client.db, SourceOf(call.client));
    for (const std::string_view word :
         WithoutSecrets(call.command, call.args, engine_.settings())) {
      line.append(" ").append(Quote(word));
    }
    for (Client* client : clients_) {
      if (client->state == Client::State::kFinishing) continue;
      engine_.clients().PushTo(*client).Simple(line);
      if (engine_.holds().sync_demanded()) engine_.holds().AwaitSync(*client);
    }
  }

  Engine& engine_;
  std::vector<Client*> clients_;
  bool runs_again_ = false;  // a blocked command, which has been shown
};

// clang-format off
constexpr CommandRow kRows[] = {
    {"monitor", Method<&Monitors::Join>, 1, kAdmin | kNoScript | kLoading | kStale, {}, {},
     "Shows each command that runs from now on, until RESET."},
};
// clang-format on

}  // namespace

void AddMonitor(Engine& engine) {
  const auto monitors = std::make_shared<Monitors>(engine);
  engine.commands().Add(Group::kServer, kRows, monitors.get());
  engine.clients().OnRelease([monitors](Client& client) { monitors->Leave(client); });
}

}  // namespace keybell
