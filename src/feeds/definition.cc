#include "feeds/definition.h"

#include <algorithm>
#include <span>

#include "base/glob.h"
#include "base/nearest.h"
#include "base/text.h"
#include "engine/arguments.h"
#include "engine/settings.h"

namespace keybell {
namespace {

constexpr int64_t kMaxRetainSeconds = int64_t{100} * 366 * 86400;
// A record is one command in the log, which Redis must be able to read.
constexpr size_t kLargestMaxValue = 512 * kMiB;

std::string Shown(std::string_view word) {
  constexpr size_t kLongest = 100;
  return Quote(word.substr(0, kLongest));
}

Result<Event> ToEvent(std::string_view word) {
  const std::string name = ToLower(word);
  if (name == "message") return Error("messages are recorded by CHANNEL");
  if (name == "flushdb") return Error("every feed records flushdb");
  std::vector<std::string_view> names;
  for (size_t i = 0; i < kEventCount; ++i) {
    if (kEventTable[i].name.empty()) continue;
    if (kEventTable[i].name == name) return static_cast<Event>(i);
    names.push_back(kEventTable[i].name);
  }
  return Error("there is no event {}; did you mean \"{}\"?", Shown(word), Nearest(name, names));
}

template <typename Choice>
Result<Choice> ToChoice(std::string_view word, std::span<const std::string_view> names,
                        std::string_view expected) {
  const auto found = std::ranges::find(names, ToLower(word));
  if (found == names.end()) return Error("it takes {}, not {}", expected, Shown(word));
  return static_cast<Choice>(found - names.begin());
}

Result<size_t> ToSize(std::string_view word, size_t min, size_t max) {
  const Result<size_t> size = ParseBytes(word);
  if (size.ok() && *size >= min && *size <= max) return *size;
  return Error("it takes a size such as 64mb, from {} to {} bytes, not {}", min, max, Shown(word));
}

Status AddPattern(FeedDefinition& definition, std::vector<std::string>& to, std::string_view text) {
  const size_t count =
      definition.matches.size() + definition.excludes.size() + definition.channels.size();
  if (count == FeedDefinition::kMaxPatterns) return Error("a feed has at most {} patterns", count);
  if (const Result<Glob> glob = Glob::Compile(text); !glob.ok()) {
    std::string_view cause = glob.message();
    if (cause.starts_with("ERR ")) cause.remove_prefix(4);
    return Error(cause);
  }
  to.emplace_back(text);
  return Ok();
}

struct Option {
  std::string_view name;
  bool repeats;
  Status (*read)(FeedRequest& request, FeedDefinition& definition, std::string_view word);
};

constexpr Option kOptions[] = {
    {"MATCH", true,
     [](auto&, auto& feed, auto word) { return AddPattern(feed, feed.matches, word); }},
    {"EXCLUDE", true,
     [](auto&, auto& feed, auto word) { return AddPattern(feed, feed.excludes, word); }},
    {"CHANNEL", true,
     [](auto&, auto& feed, auto word) { return AddPattern(feed, feed.channels, word); }},
    {"EVENT", true,
     [](auto&, auto& feed, auto word) -> Status {
       KB_TRY(const Event event, ToEvent(word));
       feed.events = feed.events.value_or(EventSet()) | EventSet{event};
       return Ok();
     }},
    {"VALUES", false,
     [](auto&, auto& feed, auto word) -> Status {
       KB_TRY(feed.values, ToChoice<FeedDefinition::Values>(word, FeedDefinition::kValuesNames,
                                                            "NEW, OLD or BOTH"));
       return Ok();
     }},
    {"GROUP", true,
     [](auto& request, auto&, auto word) {
       if (request.groups.size() == FeedRequest::kMaxGroups) {
         return Error("it can be given at most {} times", request.groups.size());
       }
       request.groups.push_back(word);
       return Ok();
     }},
    {"RETAIN", false,
     [](auto&, auto& feed, auto word) {
       feed.retain_seconds = ParseInteger(word).value_or(-1);
       if (feed.retain_seconds >= 0 && feed.retain_seconds <= kMaxRetainSeconds) return Ok();
       return Error("it takes whole seconds, from 0 to {}, not {}", kMaxRetainSeconds, Shown(word));
     }},
    {"MAXBYTES", false,
     [](auto&, auto& feed, auto word) -> Status {
       KB_TRY(feed.max_bytes, ToSize(word, 1, INT64_MAX));
       return Ok();
     }},
    {"MAXVALUE", false,
     [](auto&, auto& feed, auto word) -> Status {
       KB_TRY(feed.max_value, ToSize(word, 0, kLargestMaxValue));
       return Ok();
     }},
    {"ONFULL", false,
     [](auto&, auto& feed, auto word) -> Status {
       KB_TRY(feed.on_full, ToChoice<FeedDefinition::OnFull>(word, FeedDefinition::kOnFullNames,
                                                             "REJECT or DROP"));
       return Ok();
     }},
};

Status UnknownOption(std::string_view word, const Option* previous) {
  std::vector<std::string_view> names = {"REPLACE"};
  for (const Option& option : kOptions) names.push_back(option.name);
  const std::string hint =
      previous != nullptr && previous->repeats
          ? fmt::format(" (each value of {0} needs its own {0} before it)", previous->name)
          : "";
  return Error("ERR unknown option {}; did you mean {}?{}", Shown(word),
               Nearest(ToUpper(word), names), hint);
}

Status Normalize(FeedDefinition& feed) {
  if (feed.matches.empty() && feed.channels.empty()) feed.matches = {"*"};
  if (feed.matches.empty() && (feed.events || !feed.excludes.empty())) {
    return Error("ERR {} is for keys, and a feed with CHANNEL covers none without MATCH",
                 feed.events ? "EVENT" : "EXCLUDE");
  }
  for (std::vector<std::string>* patterns : {&feed.matches, &feed.excludes, &feed.channels}) {
    std::ranges::sort(*patterns);
    patterns->erase(std::ranges::unique(*patterns).begin(), patterns->end());
  }
  return Ok();
}

}  // namespace

Result<FeedRequest> FeedRequest::Parse(Args options) {
  FeedRequest request;
  std::vector<const Option*> seen;
  const Option* previous = nullptr;
  for (ArgReader reader(options); reader.more();) {
    if (reader.Accept("replace")) {
      request.replace = true;
      continue;
    }
    const std::string_view word = reader.Next();
    const Option* option = std::ranges::find_if(
        kOptions, [word](const Option& each) { return EqualsIgnoringCase(word, each.name); });
    if (option == std::end(kOptions)) return UnknownOption(word, previous);
    if (!reader.more()) return Error("ERR {} needs a value", option->name);
    if (std::ranges::count(seen, option) > 0) return Error("ERR {} is given twice", option->name);
    if (!option->repeats) seen.push_back(option);
    const Status read = option->read(request, request.definition, reader.Next());
    if (!read.ok()) return Error("ERR invalid {}: {}", option->name, read.message());
    previous = option;
  }
  KB_TRY(Normalize(request.definition));
  return request;
}

Status FeedDefinition::CheckRepeats(std::string_view name, const FeedDefinition& existing,
                                    size_t max_memory) const {
  const std::string_view option = DifferenceFrom(existing, max_memory);
  if (option.empty()) return Ok();
  return Error(
      "ERR feed {} exists with another {}. Add REPLACE to change it, which keeps its records",
      Quote(name), option);
}

std::vector<std::string_view> FeedDefinition::RecordedEventNames() const {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < kEventCount && !matches.empty(); ++i) {
    if (Records(static_cast<Event>(i))) names.push_back(kEventTable[i].name);
  }
  return names;
}

size_t FeedDefinition::Bound(size_t max_memory) const {
  if (max_bytes) return *max_bytes;
  return max_memory == 0 ? kDefaultMaxBytes : std::min(kDefaultMaxBytes, max_memory / 10);
}

std::vector<std::string> FeedDefinition::Words() const {
  std::vector<std::string> words;
  const auto add = [&words](std::string_view option, std::string_view value) {
    words.emplace_back(option);
    words.emplace_back(value);
  };
  for (const std::string& pattern : matches) add("MATCH", pattern);
  for (const std::string& pattern : excludes) add("EXCLUDE", pattern);
  for (const std::string& pattern : channels) add("CHANNEL", pattern);
  if (events) {
    for (const std::string_view name : RecordedEventNames()) add("EVENT", name);
  }
  add("VALUES", kValuesNames[static_cast<size_t>(values)]);
  add("RETAIN", std::to_string(retain_seconds));
  if (max_bytes) add("MAXBYTES", std::to_string(*max_bytes));
  add("MAXVALUE", std::to_string(max_value));
  add("ONFULL", kOnFullNames[static_cast<size_t>(on_full)]);
  return words;
}

std::string_view FeedDefinition::DifferenceFrom(const FeedDefinition& other,
                                                size_t max_memory) const {
  if (matches != other.matches) return "MATCH";
  if (excludes != other.excludes) return "EXCLUDE";
  if (channels != other.channels) return "CHANNEL";
  if (RecordedEventNames() != other.RecordedEventNames()) return "EVENT";
  if (values != other.values) return "VALUES";
  if (retain_seconds != other.retain_seconds) return "RETAIN";
  if (Bound(max_memory) != other.Bound(max_memory)) return "MAXBYTES";
  if (max_value != other.max_value) return "MAXVALUE";
  return on_full != other.on_full ? "ONFULL" : "";
}

}  // namespace keybell
