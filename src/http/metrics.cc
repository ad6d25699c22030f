#include "http/metrics.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/version.h"
#include "engine/engine.h"
#include "http/encodings.h"
#include "http/exposition.h"
#include "http/feed_metrics.h"
#include "http/info_metrics.h"
#include "storage/storage.h"

namespace keybell::http {
namespace {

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

}  // namespace

Response RenderMetrics(const Backend& backend, std::span<const FeedFigures> feeds) {
  Engine& engine = backend.engine();
  Exposition out;
  WriteState(out, backend);
  const std::vector<InfoLine> lines = CollectInfo(engine.info());
  for (const InfoMetric& metric : InfoMetrics()) WriteFromInfo(out, metric, lines);
  WriteReplicas(out, lines);
  WriteLateness(out, engine.keyspace().stats().expiry_lateness_micros);
  return {.type = "text/plain; version=0.0.4; charset=utf-8",
          .body = std::move(out.text),
          .rest = std::make_unique<FeedMetrics>(feeds, engine.keyspace().now())};
}

}  // namespace keybell::http
