#include "http/console.h"

#include <algorithm>
#include <cmath>

#include "base/memory.h"
#include "base/version.h"
#include "engine/engine.h"
#include "engine/memory/memory_limit.h"
#include "feeds/reports.h"
#include "http/encodings.h"

namespace keybell::http {
namespace {

constexpr size_t kMostFeeds = 100;
constexpr size_t kMostGroups = 20;

template <typename T, typename Render>
std::string JsonArray(std::span<const T> items, size_t most, const Render& render) {
  std::string json = "[";
  for (const T& item : items.first(std::min(most, items.size()))) {
    json.append(json.size() > 1 ? "," : "").append(render(item));
  }
  return json + "]";
}

std::string GroupJson(const Feed::GroupFigures& group, int64_t now) {
  return fmt::format(R"({{"name":{},"lag":{},"pending":{},"age":{},"oldest":"{}"}})",
                     QuotedName(group.name.substr(0, kKiB)), group.lag, group.pending,
                     OldestUnacknowledgedAge(group, now),
                     StreamIdText(group.oldest_needed.value_or(StreamId())).view());
}

std::string FeedJson(const FeedFigures& figures, int64_t now) {
  const Feed& feed = *figures.feed;
  const Stream stream = feed.stream();
  return fmt::format(
      R"({{"db":{},"name":{},"length":{},"made":{},"bytes":{},"limit":{},"full":{},"dropped":{},)"
      R"("rejected":{},"lag":{},"age":{},"showsGroups":{},"groupCount":{},"groups":{}}})",
      feed.db(), QuotedName(feed.name()), stream.records().size(), stream.records().added(),
      stream.records().bytes(), feed.bound(), feed.full(), feed.losses().dropped, feed.rejected,
      figures.backlog.lag, figures.backlog.millis, figures.shows_groups, figures.groups.size(),
      JsonArray(std::span(figures.groups), kMostGroups,
                [now](const auto& group) { return GroupJson(group, now); }));
}

// Pairs of a bound and how many are within it, ten to a factor of ten, up to some days.
std::string LatenessJson(const Histogram& micros) {
  constexpr int kSteps = 120;
  std::string json = "[";
  for (int step = 10; step < kSteps; ++step) {
    const auto bound = static_cast<uint64_t>(std::round(std::pow(10, step / 10.0)));
    json += fmt::format("{}[{},{}]", json.size() > 1 ? "," : "", bound, micros.CountUpTo(bound));
  }
  return json + "]";
}

uint64_t CountEvents(const Observers& observers) {
  uint64_t count = 0;
  for (size_t i = 0; i < kEventCount; ++i) {
    const auto event = static_cast<Event>(i);
    if (kAnnouncedChanges.Has(event)) count += observers.count(event);
  }
  return count;
}

std::string InfoField(const Info& info, std::string_view section, std::string_view name) {
  for (const InfoSection& found : info.Collect({&section, 1})) {
    const auto line = std::ranges::find(found.fields, name, &InfoLine::name);
    if (line != found.fields.end()) return line->value;
  }
  return {};
}

}  // namespace

std::string RenderConsoleFigures(const Backend& backend, std::span<const FeedFigures> feeds) {
  Engine& engine = backend.engine();
  Keyspace& keyspace = engine.keyspace();
  return fmt::format(
      R"({{"version":"{}","health":"{}","link":"{}","time":{},"clients":{},"keys":{},"memory":{},)"
      R"("memoryLimit":{},"commands":{},"events":{},"expired":{},"lateness":{},"feedCount":{},)"
      R"("feeds":{}}})",
      Version(), NameOf(backend.health()),
      InfoField(engine.info(), "replication", "master_link_status"),
      engine.clock().SteadyMicros() / kMicrosPerMilli, engine.clients().all().size(),
      keyspace.size(), UsedMemory(), engine.memory_limit().limit(), engine.commands_processed(),
      CountEvents(keyspace.observers()), keyspace.stats().expired_keys,
      LatenessJson(keyspace.stats().expiry_lateness_micros), feeds.size(),
      JsonArray(feeds, kMostFeeds,
                [&](const FeedFigures& feed) { return FeedJson(feed, keyspace.now()); }));
}

}  // namespace keybell::http
