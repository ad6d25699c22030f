#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "engine/client.h"

namespace keybell {

// A client that keeps a cache, from CLIENT TRACKING ON to its end.
struct Tracker {
  enum class Mode : uint8_t { kDefault, kOptIn, kOptOut, kBroadcast };
  using Prefixes = std::set<std::string, std::less<>>;

  // Whether CLIENT CACHING applies to the command that is running.
  bool has_exception() const {
    return client.in_transaction ? exception_in_transaction : exception_for == client.commands;
  }
  bool remembers_reads() const {
    return mode != Mode::kBroadcast && has_exception() == (mode == Mode::kOptIn);
  }

  Client& client;
  // Names what the client has cached. It is never used twice, so giving up a number disowns all
  // that is filed under it.
  uint64_t cache = 0;
  size_t keys = 0;  // filed under `cache`

  const User* user = nullptr;  // the client's, when its last command ended

  Mode mode = Mode::kDefault;
  bool no_loop = false;
  uint64_t redirect = 0;  // a client's ID
  bool redirect_broken = false;
  Prefixes prefixes;
  size_t prefix_bytes = 0;

  uint64_t exception_for = 0;  // a value of Client::commands, which counts from 1
  bool exception_in_transaction = false;
};

// As GETREDIR gives it: 0 for none, and -1 if the client does not track.
inline int64_t RedirectOf(const Client& client) {
  return client.tracker != nullptr ? static_cast<int64_t>(client.tracker->redirect) : -1;
}

}  // namespace keybell
