#include "feeds/reports.h"

#include <algorithm>
#include <span>
#include <utility>

#include "engine/engine.h"

namespace keybell {
namespace {

// So that a name cannot pass for more of INFO's fields or lines.
std::string PercentEncoded(std::string_view name) {
  std::string encoded;
  for (const char c : name) {
    const bool plain = c > ' ' && c <= '~' && c != '%' && c != ',' && c != '=' && c != ':';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return encoded;
}

using Figure = std::pair<std::string_view, uint64_t>;

void ReplyFigures(Reply reply, std::span<const Figure> figures) {
  for (const auto& [name, number] : figures) {
    reply.Bulk(name);
    reply.Integer(number);
  }
}

void ReplyGroups(Reply reply, const Feed& feed, int64_t now) {
  const std::vector<Feed::GroupFigures> groups = feed.Groups();
  reply.Array(groups.size());
  for (const Feed::GroupFigures& group : groups) {
    reply.Map(4);
    reply.Bulk("name");
    reply.Bulk(group.name);
    reply.Bulk("lag");
    reply.Integer(group.lag);
    reply.Bulk("pending");
    reply.Integer(group.pending);
    reply.Bulk("oldest-unacknowledged-ms");
    reply.Integer(OldestUnacknowledgedAge(group, now));
  }
}

std::string InfoLineOf(const Feed& feed, int64_t now) {
  const std::vector<Feed::GroupFigures> groups = feed.Groups();
  const GroupBacklog backlog = WorstOf(groups, now);
  const Stream stream = feed.stream();
  return fmt::format(
      "db={},name={},length={},bytes={},last_seq={},full={},dropped={},rejected={},groups={},"
      "max_lag={},oldest_unacknowledged_ms={}",
      feed.db(), PercentEncoded(feed.name()), stream.records().size(), stream.records().bytes(),
      stream.records().added(), int{feed.full()}, feed.losses().dropped, feed.rejected,
      groups.size(), backlog.lag, backlog.millis);
}

}  // namespace

int64_t OldestUnacknowledgedAge(const Feed::GroupFigures& group, int64_t now) {
  const auto present = static_cast<uint64_t>(now);
  return group.oldest_needed ? present - std::min(present, group.oldest_needed->time) : 0;
}

GroupBacklog WorstOf(std::span<const Feed::GroupFigures> groups, int64_t now) {
  GroupBacklog worst;
  for (const Feed::GroupFigures& group : groups) {
    worst.lag = std::max(worst.lag, group.lag);
    worst.millis = std::max(worst.millis, OldestUnacknowledgedAge(group, now));
  }
  return worst;
}

void ReplyDefinition(Reply reply, const FeedDefinition& definition, size_t bound, size_t more) {
  const std::pair<std::string_view, const std::vector<std::string>*> patterns[] = {
      {"match", &definition.matches},
      {"exclude", &definition.excludes},
      {"channel", &definition.channels}};
  const std::pair<std::string_view, std::string_view> words[] = {
      {"values", FeedDefinition::kValuesNames[static_cast<size_t>(definition.values)]},
      {"onfull", FeedDefinition::kOnFullNames[static_cast<size_t>(definition.on_full)]}};
  const Figure figures[] = {{"retain", definition.retain_seconds},
                            {"maxbytes", bound},
                            {"maxvalue", definition.max_value}};

  reply.Map(std::size(patterns) + 1 + std::size(words) + std::size(figures) + more);
  for (const auto& [name, list] : patterns) {
    reply.Bulk(name);
    reply.BulkArray(*list);
  }
  reply.Bulk("event");
  reply.BulkArray(definition.RecordedEventNames());
  for (const auto& [name, word] : words) {
    reply.Bulk(name);
    reply.Bulk(word);
  }
  ReplyFigures(reply, figures);
}

void ReplyFeedInfo(Reply reply, const Feed& feed, bool durable, int64_t now) {
  const Stream stream = feed.stream();
  const Figure figures[] = {{"length", stream.records().size()},
                            {"bytes", stream.records().bytes()},
                            {"first-seq", feed.first_seq()},
                            {"last-seq", stream.records().added()},
                            {"full", feed.full()},
                            {"dropped", feed.losses().dropped},
                            {"rejected", feed.rejected},
                            {"durable", durable}};

  ReplyDefinition(reply, feed.definition(), feed.bound(),
                  1 + std::size(figures) + 1 + (feed.partition() ? 2 : 0));
  reply.Bulk("last-trimmed-id");
  reply.Bulk(StreamIdText(feed.losses().last_trimmed).view());
  ReplyFigures(reply, figures);
  reply.Bulk("groups");
  ReplyGroups(reply, feed, now);
  if (!feed.partition()) return;
  reply.Bulk("feed");
  reply.Bulk(feed.partition()->feed);
  reply.Bulk("sealed");
  reply.Integer(feed.sealed() ? 1 : 0);
}

void AddFeedsInfo(Info& info, FeedCommons& commons, const FeedCatalog& catalog) {
  info.Add("Feeds", [&commons, &catalog](InfoWriter& out) {
    size_t full = 0;
    size_t bytes = 0;
    uint64_t dropped = 0;
    uint64_t rejected = 0;
    for (const auto& [name, feed] : catalog.all()) {
      full += feed->full() ? 1 : 0;
      bytes += feed->stream().records().bytes();
      dropped += feed->losses().dropped;
      rejected += feed->rejected;
    }
    out.Field("feeds", catalog.all().size());
    out.Field("feeds_full", full);
    out.Field("feeds_bytes", bytes);
    out.Field("feeds_records_made", commons.records_made);
    out.Field("feeds_records_dropped", dropped);
    out.Field("feeds_commands_rejected", rejected);
    size_t index = 0;
    for (const auto& [name, feed] : catalog.all()) {
      out.Field(fmt::format("feed{}", index++), InfoLineOf(*feed, commons.engine.keyspace().now()));
    }
  });
  info.OnReset([&commons, &catalog] {
    commons.records_made = 0;
    for (const auto& [name, feed] : catalog.all()) feed->rejected = 0;
  });
}

}  // namespace keybell
