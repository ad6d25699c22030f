#include "engine/memory/client_memory.h"

#include <algorithm>
#include <memory>

#include "base/log.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "engine/transactions.h"

namespace keybell {
namespace {

size_t BuffersOf(const Client& client) {
  const bool exempt = client.no_evict || client.role != Client::Role::kOrdinary;
  if (exempt || client.state == Client::State::kDropped) return 0;
  return client.input.memory() + client.output.memory() +
         Transactions::FiguresOf(client).queued_bytes;
}

class ClientMemoryLimit {
 public:
  explicit ClientMemoryLimit(Engine& engine) : engine_(engine) {}

  std::string Get() const { return fmt::format("{}{}", amount_, is_percent_ ? "%" : ""); }

  Status Set(std::string_view text) {
    const bool is_percent = text.ends_with('%');
    const Result<size_t> amount = ParseBytes(text.substr(0, text.size() - (is_percent ? 1 : 0)));
    if (!amount.ok()) return Error("argument must be a memory or percent value");
    if (is_percent && *amount > 100)
      return Error("percentage argument must be less or equal to 100");
    amount_ = *amount;
    is_percent_ = is_percent;
    return Ok();
  }

  void Enforce() {
    const size_t limit = this->limit();
    if (BufferMemory() <= limit) return;
    size_t total = 0;
    std::vector<Client*> clients;
    for (auto& [id, client] : engine_.clients().all()) {
      total += BuffersOf(client);
      clients.push_back(&client);
    }
    if (total <= limit) return;
    std::ranges::sort(clients, std::greater(),
                      [](const Client* client) { return BuffersOf(*client); });
    for (auto next = clients.begin(); total > limit; ++next) {
      Client& client = **next;
      total -= BuffersOf(client);
      Log(LogLevel::kWarning,
          "Closing client id={} addr={} name={}: it holds the most of maxmemory-clients", client.id,
          client.peer.address, client.name);
      engine_.clients().Drop(client);
      ++evicted;
    }
  }

  uint64_t evicted = 0;

 private:
  size_t limit() const {
    // A lower one would close the client that tries to raise it.
    constexpr size_t kLowest = 128 * kKiB;
    const size_t set = is_percent_ ? engine_.memory_limit().limit() / 100 * amount_ : amount_;
    return set == 0 ? default_limit_ : std::max(set, kLowest);
  }

  Engine& engine_;
  size_t amount_ = 0;
  bool is_percent_ = false;
  size_t default_limit_ = AvailableMemory() / 2;
};

}  // namespace

void AddClientMemoryLimit(Engine& engine) {
  const auto limit = std::make_shared<ClientMemoryLimit>(engine);
  engine.settings().Add({"maxmemory-clients",
                         {[limit] { return limit->Get(); },
                          [limit](std::string_view text) { return limit->Set(text); }},
                         "The most memory for all clients' buffers together, or a percentage of "
                         "maxmemory; 0 is half of "
                         "what was free at start-up."});
  engine.AddJob([limit](const TimeSlice&) {
    limit->Enforce();
    return Wake{};
  });
  engine.info().Add("Stats",
                    [limit](InfoWriter& out) { out.Field("evicted_clients", limit->evicted); });
  engine.info().OnReset([limit] { limit->evicted = 0; });
}

}  // namespace keybell
