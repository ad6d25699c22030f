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

size_t LimitedBuffersOf(const Client& client) {
  const bool exempt = client.no_evict || client.role != Client::Role::kOrdinary;
  return exempt || client.state == Client::State::kDropped ? 0 : BuffersOf(client);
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

  // Buffers of other kinds, such as the tracking table, can pass the limit by themselves. The
  // clients are looked at once all buffers have grown by the room that was left, and now and then,
  // in case the others have shrunk.
  Wake Watch(int64_t now) {
    constexpr int64_t kPeriod = 100 * kMicrosPerMilli;
    const size_t limit = this->limit();
    const size_t all = BufferMemory();
    SetOtherBuffers(std::min(other_buffers_, all));
    if (all <= limit) return {};
    if (all - other_buffers_ <= limit && now < next_look_) return {.steady = next_look_};
    SetOtherBuffers(all - std::min(all, Enforce(limit)));
    next_look_ = now + kPeriod;
    return {};
  }

  uint64_t evicted = 0;

 private:
  // Nobody is looked at during a command, so there the queues themselves keep to a higher limit.
  void SetOtherBuffers(size_t bytes) {
    other_buffers_ = bytes;
    OutputQueue::LimitAll(bytes + std::clamp(limit(), default_limit_, SIZE_MAX / 2) / 2 * 3);
  }

  // Returns what the clients held before.
  size_t Enforce(size_t limit) {
    size_t total = 0;
    std::vector<Client*> clients;
    for (auto& [id, client] : engine_.clients().all()) {
      total += LimitedBuffersOf(client);
      clients.push_back(&client);
    }
    if (total <= limit) return total;
    const size_t held = total;
    std::ranges::sort(clients, std::greater(),
                      [](const Client* client) { return LimitedBuffersOf(*client); });
    for (auto next = clients.begin(); total > limit; ++next) {
      Client& client = **next;
      total -= LimitedBuffersOf(client);
      Log(LogLevel::kWarning,
          "Closing client id={} addr={} name={}: it holds the most of maxmemory-clients", client.id,
          client.peer.address, client.name);
      engine_.clients().Drop(client);
      ++evicted;
    }
    return held;
  }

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
  size_t other_buffers_ = 0;
  int64_t next_look_ = 0;
};

}  // namespace

size_t BuffersOf(const Client& client) {
  return client.input.memory() + client.output.memory() +
         Transactions::FiguresOf(client).queued_bytes;
}

void AddClientMemoryLimit(Engine& engine) {
  const auto limit = std::make_shared<ClientMemoryLimit>(engine);
  engine.settings().Add({"maxmemory-clients",
                         {[limit] { return limit->Get(); },
                          [limit](std::string_view text) { return limit->Set(text); }},
                         "The most memory for all clients' buffers together, or a percentage of "
                         "maxmemory; 0 is half of "
                         "what was free at start-up."});
  engine.AddJob([limit](const TimeSlice& slice) { return limit->Watch(slice.start()); });
  engine.info().Add("Stats",
                    [limit](InfoWriter& out) { out.Field("evicted_clients", limit->evicted); });
  engine.info().OnReset([limit] { limit->evicted = 0; });
}

}  // namespace keybell
