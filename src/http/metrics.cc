#include "http/metrics.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/version.h"
#include "engine/engine.h"
#include "feeds/reports.h"
#include "http/encodings.h"
#include "http/info_metrics.h"
#include "storage/storage.h"

namespace keybell::http {
namespace {

constexpr double kMillisPerSecond = 1000;

class Exposition {
 public:
  void Family(std::string_view name, std::string_view help, std::string_view type = {}) {
    name_ = name;
    if (type.empty()) type = name.ends_with("_total") ? "counter" : "gauge";
    text += fmt::format("# HELP keybell_{0} {1}\n# TYPE keybell_{0} {2}\n", name, help, type);
  }
  void Sample(double value, std::string_view labels = {}, std::string_view suffix = {}) {
    text.append("keybell_").append(name_).append(suffix);
    if (!labels.empty()) text.append("{").append(labels).append("}");
    text.append(" ").append(NumberText(value).view()).append("\n");
  }

  std::string text;

 private:
  std::string_view name_;
};

std::string Label(std::string_view name, std::string_view value) {
  return fmt::format("{}={}", name, QuotedName(value));
}

std::string_view PartOf(const InfoLine& line, std::string_view name) {
  for (const auto& [part, value] : line.Parts()) {
    if (part == name) return value;
  }
  return {};
}

// Feeds have more to tell than INFO does, and are read directly.
std::vector<InfoLine> CollectInfo(const Info& info) {
  static constexpr std::string_view kSections[] = {
      "server", "clients",      "memory",     "persistence", "stats",   "replication",
      "cpu",    "commandstats", "errorstats", "eventstats",  "keyspace"};
  std::vector<InfoLine> lines;
  for (InfoSection& section : info.Collect(kSections)) {
    for (InfoLine& line : section.fields) lines.push_back(std::move(line));
  }
  return lines;
}

void WriteFromInfo(Exposition& out, const InfoMetric& metric, std::span<const InfoLine> lines) {
  out.Family(metric.name, metric.help);
  const size_t mark = std::min(metric.source.find_first_of("*="), metric.source.size());
  const std::string_view field = metric.source.substr(0, mark);
  const std::string_view rest = metric.source.substr(mark);
  for (const InfoLine& line : lines) {
    if (rest.starts_with('*') ? !line.name.starts_with(field) : line.name != field) continue;
    if (rest.starts_with('=')) {
      out.Sample(line.value == rest.substr(1) ? 1 : 0);
    } else if (const auto value =
                   ParseDouble(rest.empty() ? line.value : PartOf(line, rest.substr(1)))) {
      out.Sample(*value / metric.per_unit,
                 rest.empty() ? "" : Label(metric.label, line.name.substr(field.size())));
    }
  }
}

void WriteReplicas(Exposition& out, std::span<const InfoLine> lines) {
  const auto own = std::ranges::find(lines, "master_repl_offset", &InfoLine::name);
  out.Family("replica_lag_bytes", "What a replica has yet to confirm.");
  std::vector<std::string> labels;
  for (const InfoLine& line : lines) {
    if (!line.name.starts_with("slave") || PartOf(line, "state") != "online") continue;
    std::string label =
        Label("replica", fmt::format("{}:{}", PartOf(line, "ip"), PartOf(line, "port")));
    // One that has come back can be there twice for a while, and a series may not be.
    if (std::ranges::count(labels, label) > 0) continue;
    const double confirmed = ParseDouble(PartOf(line, "offset")).value_or(0);
    out.Sample(std::max(ParseDouble(own->value).value_or(0) - confirmed, 0.0), label);
    labels.push_back(std::move(label));
  }
}

void WriteState(Exposition& out, const Backend& backend) {
  using enum Backend::Health;
  out.Family("build_info", "1, with the version.");
  out.Sample(1, Label("version", Version()));
  out.Family("health", "1 for the state that /healthz tells.");
  const Backend::Health health = backend.health();
  for (const Backend::Health state : {kReady, kLoading, kStale, kDiskFailing}) {
    out.Sample(state == health ? 1 : 0, Label("state", NameOf(state)));
  }
  out.Family("log_unsynced_bytes", "Changes that are not yet known to be on disk.");
  if (const LogWriter& log = backend.storage().log().writer(); log.is_open()) {
    out.Sample(backend.engine().journal().position() - log.synced_changes());
  }
}

void WriteLateness(Exposition& out, const Histogram& micros) {
  constexpr uint64_t kBounds[] = {100,    250,    500,     1'000,     2'500,      5'000,
                                  10'000, 25'000, 100'000, 1'000'000, 10'000'000, 60'000'000};
  const auto seconds = [](uint64_t value) { return static_cast<double>(value) / kMicrosPerSecond; };
  out.Family("expiry_lateness_seconds", "From a key's deadline to its expiry.", "histogram");
  for (const uint64_t bound : kBounds) {
    out.Sample(micros.CountUpTo(bound), fmt::format("le=\"{}\"", seconds(bound)), "_bucket");
  }
  out.Sample(micros.count(), "le=\"+Inf\"", "_bucket");
  out.Sample(seconds(micros.sum()), {}, "_sum");
  out.Sample(micros.count(), {}, "_count");
}

// Feeds or groups, with their labels, for as long as those stay within a bound.
template <typename Figures>
class Listing {
 public:
  explicit Listing(Exposition& out) : out_(out) {}

  bool full() const { return label_bytes_ > kMiB; }
  size_t size() const { return rows_.size(); }
  void Add(std::string labels, const Figures& figures) {
    label_bytes_ += labels.size();
    rows_.emplace_back(std::move(labels), &figures);
  }
  template <typename Read>
  void Write(std::string_view name, std::string_view help, const Read& read) {
    out_.Family(name, help);
    for (const auto& [labels, figures] : rows_) out_.Sample(read(*figures), labels);
  }

 private:
  Exposition& out_;
  std::vector<std::pair<std::string, const Figures*>> rows_;
  size_t label_bytes_ = 0;
};

void WriteFeeds(Exposition& out, std::span<const FeedFigures> all, int64_t now) {
  Listing<FeedFigures> feeds(out);
  Listing<Feed::GroupFigures> groups(out);
  size_t total = all.size();
  for (const FeedFigures& figures : all) {
    total += figures.groups.size();
    if (feeds.full()) continue;
    const std::string labels =
        fmt::format("db=\"{}\",{}", figures.feed->db(), Label("feed", figures.feed->name()));
    feeds.Add(labels, figures);
    for (const Feed::GroupFigures& group : figures.groups) {
      if (groups.full()) break;
      if (group.name.size() > kKiB) continue;
      groups.Add(fmt::format("{},{}", labels, Label("group", group.name)), group);
    }
  }

  feeds.Write("feed_records", "Records that a feed holds.",
              [](const auto& of) { return of.feed->stream().records().size(); });
  feeds.Write("feed_records_made_total", "Its last seq.",
              [](const auto& of) { return of.feed->stream().records().added(); });
  feeds.Write("feed_size_bytes", "The size of its records.",
              [](const auto& of) { return of.feed->stream().records().bytes(); });
  feeds.Write("feed_limit_bytes", "Its MAXBYTES.", [](const auto& of) { return of.feed->bound(); });
  feeds.Write("feed_full", "1 while it refuses writes.",
              [](const auto& of) { return of.feed->full() ? 1 : 0; });
  feeds.Write("feed_dropped_records_total", "Records that a group needed and ONFULL DROP removed.",
              [](const auto& of) { return of.feed->losses().dropped; });
  feeds.Write("feed_rejected_commands_total", "FEEDFULL errors.",
              [](const auto& of) { return of.feed->rejected; });
  feeds.Write("feed_lag_records", "The largest lag among its groups.",
              [](const auto& of) { return of.most_lag; });
  feeds.Write("feed_oldest_unacknowledged_seconds", "The greatest such age among its groups.",
              [](const auto& of) { return of.oldest_millis / kMillisPerSecond; });
  groups.Write("group_lag_records", "Records that a group has yet to read.",
               [](const auto& of) { return of.lag; });
  groups.Write("group_pending_records", "Records that it has read and not acknowledged.",
               [](const auto& of) { return of.pending; });
  groups.Write(
      "group_oldest_unacknowledged_seconds", "The age of the oldest of either kind.",
      [now](const auto& of) { return OldestUnacknowledgedAge(of, now) / kMillisPerSecond; });
  out.Family("unlisted_feeds_and_groups", "Those that are left out here for their names' size.");
  out.Sample(total - feeds.size() - groups.size());
}

}  // namespace

std::string RenderMetrics(const Backend& backend, std::span<const FeedFigures> feeds) {
  Engine& engine = backend.engine();
  Exposition out;
  WriteState(out, backend);
  const std::vector<InfoLine> lines = CollectInfo(engine.info());
  for (const InfoMetric& metric : InfoMetrics()) WriteFromInfo(out, metric, lines);
  WriteReplicas(out, lines);
  WriteLateness(out, engine.keyspace().stats().expiry_lateness_micros);
  WriteFeeds(out, feeds, engine.keyspace().now());
  return std::move(out.text);
}

}  // namespace keybell::http
