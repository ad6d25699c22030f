#include "engine/statistics/slow_log.h"

#include <fmt/core.h>

#include "engine/statistics/secrets.h"

namespace keybell {

SlowLog::SlowLog(const Clock& clock, Settings& settings) : clock_(clock), settings_(settings) {
  settings.Add({"slowlog-max-len", IntegerValue(max_items_, 0, INT64_MAX),
                "The most commands that SLOWLOG keeps.", 0, [this] {
                  Trim();
                  return Ok();
                }});
  settings.Add({"slowlog-entry-max-argc", IntegerValue(max_words_, 2, INT32_MAX),
                "The most words of a command that SLOWLOG keeps."});
  settings.Add({"slowlog-entry-max-string-len", IntegerValue(max_word_size_, 1, INT64_MAX),
                "The most bytes of a word that SLOWLOG keeps."});
}

void SlowLog::Add(const Client& client, const Command& command, Args args, int64_t micros) {
  items_.push_front({next_id_++, clock_.WallMicros() / kMicrosPerSecond, micros,
                     Shorten(command, args), client.peer.address, client.name});
  Trim();
}

std::vector<std::string> SlowLog::Shorten(const Command& command, Args args) const {
  const size_t kept = std::ssize(args) > max_words_ ? max_words_ - 1 : args.size();
  std::vector<std::string> words;
  for (const std::string_view word : WithoutSecrets(command, args.first(kept), settings_)) {
    words.emplace_back(word.substr(0, max_word_size_));
    const size_t rest = word.size() - words.back().size();
    if (rest > 0) words.back() += fmt::format("... ({} more bytes)", rest);
  }
  if (kept < args.size())
    words.push_back(fmt::format("... ({} more arguments)", args.size() - kept));
  return words;
}

void SlowLog::Trim() {
  while (std::ssize(items_) > max_items_) items_.pop_back();
}

}  // namespace keybell
