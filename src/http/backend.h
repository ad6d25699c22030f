#pragma once

#include <cstdint>
#include <string_view>

#include "engine/client.h"
#include "http/event_stream.h"

namespace keybell {
class Engine;
class FeedCatalog;
class Storage;
}  // namespace keybell

namespace keybell::http {

// The parts of the server that are shown, and whether they are fit to be.
class Backend {
 public:
  enum class Health : uint8_t { kReady, kLoading, kStale, kDiskFailing };

  Backend(Engine& engine, Storage& storage, FeedCatalog& feeds);

  Engine& engine() const { return engine_; }
  const FeedCatalog& feeds() const { return feeds_; }
  Storage& storage() const { return storage_; }

  Health health() const;
  bool loading() const { return ReadHealth() == Health::kLoading; }
  // Whether a client's XREAD would be served.
  bool readable() const { return ReadHealth() == Health::kReady; }
  // Whether the log has got that far with the changes up to a position of the journal.
  bool HasLogged(uint64_t position, EventStream::Await await) const;

 private:
  Health ReadHealth() const;

  Engine& engine_;
  Storage& storage_;
  FeedCatalog& feeds_;
  const Command& xread_;
  Client reader_;
};

std::string_view NameOf(Backend::Health health);

}  // namespace keybell::http
