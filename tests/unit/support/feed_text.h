#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "types/stream.h"

namespace keybell {

struct FeedRecord {
  std::string id;
  std::string fields;  // "name=value", with spaces between
};

inline std::vector<FeedRecord> RecordsOf(Engine& engine, std::string_view feed, int db = 0) {
  std::vector<FeedRecord> records;
  const Entry* entry = engine.keyspace().db(db).Peek(feed);
  if (entry == nullptr) return records;
  for (auto at = Stream(entry->value()).records().First(); at; at.Next()) {
    std::string fields;
    at.record().ForEachField([&](std::string_view name, std::string_view value) {
      fields += fmt::format("{}{}={}", fields.empty() ? "" : " ", name, value);
    });
    records.push_back({std::string(StreamIdText(at.id()).view()), fields});
  }
  return records;
}

// The word after `name` in the text of a reply.
inline std::string WordAfter(std::string_view name, std::string_view reply) {
  for (const char* before : {" ", "[", "{"}) {
    const size_t at = reply.find(fmt::format("{}{} ", before, name));
    if (at == std::string_view::npos) continue;
    reply.remove_prefix(at + name.size() + 2);
    return std::string(reply.substr(0, reply.find_first_of(" ]}")));
  }
  return "";
}

}  // namespace keybell
