#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "base/clock.h"
#include "engine/client.h"
#include "engine/command_table.h"
#include "engine/settings.h"
#include "resp/request_parser.h"

namespace keybell {

// The latest commands that took long.
class SlowLog {
 public:
  struct Item {
    uint64_t id;
    int64_t unix_seconds;
    int64_t micros;
    std::vector<std::string> words;  // shortened, and without secrets
    std::string client_address;
    std::string client_name;
  };

  SlowLog(const Clock& clock, Settings& settings);

  void Add(const Client& client, const Command& command, Args args, int64_t micros);
  void Clear() { items_.clear(); }
  // The newest first.
  const std::deque<Item>& items() const { return items_; }

 private:
  std::vector<std::string> Shorten(const Command& command, Args args) const;
  void Trim();

  const Clock& clock_;
  const Settings& settings_;
  std::deque<Item> items_;
  uint64_t next_id_ = 0;
  int64_t max_items_ = 128;
  int64_t max_words_ = 32;
  int64_t max_word_size_ = 128;
};

}  // namespace keybell
