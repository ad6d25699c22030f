#include "engine/departures.h"

#include <utility>

namespace keybell {
namespace {

// Returns whether there may be more.
bool TakeSome(const Departures::Step& step) {
  constexpr int kSteps = 128;
  for (int i = 0; i < kSteps; ++i) {
    if (!step()) return false;
  }
  return true;
}

}  // namespace

void Departures::Begin(const Client& client, Step step) {
  if (TakeSome(step)) waiting_.push_back({client.id, std::move(step)});
}

void Departures::Take(std::map<uint64_t, Client>::node_type client) {
  if (empty() || waiting_.back().client_id != client.key()) return;
  client.mapped().state = Client::State::kDropped;
  client.mapped().input.Clear();
  client.mapped().output.Clear();
  departed_.insert(std::move(client));
}

Wake Departures::Continue(const TimeSlice& slice) {
  while (!empty()) {
    if (!TakeSome(waiting_.front().step)) {
      const uint64_t id = waiting_.front().client_id;
      waiting_.pop_front();
      if (empty() || waiting_.front().client_id != id) departed_.erase(id);
    }
    if (slice.IsOver()) return Wake::Now();
  }
  return {};
}

}  // namespace keybell
