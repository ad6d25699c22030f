#include <algorithm>
#include <memory>

#include "engine/admin/admin.h"
#include "engine/statistics/statistics.h"

namespace keybell {
namespace {

using Percentiles = std::vector<double>;

double Micros(uint64_t nanos) { return static_cast<double>(nanos) / kNanosPerMicro; }
double Millis(uint64_t nanos) { return Micros(nanos) / kMicrosPerMilli; }

Result<Percentiles> ParsePercentiles(std::string_view text) {
  constexpr size_t kMostPercentiles = 100;
  constexpr std::string_view kInvalid = "Invalid latency-tracking-info-percentiles parameters";
  const auto words = SplitWords(text);
  if (!words) return Error(kInvalid);
  if (words->size() > kMostPercentiles) return Error("at most {} are allowed", kMostPercentiles);
  Percentiles percentiles;
  for (const std::string& word : *words) {
    KB_TRY(const double percentile, ToDouble(word, kInvalid));
    if (percentile < 0 || percentile > 100) {
      return Error("latency-tracking-info-percentiles parameters should sit between [0.0,100.0]");
    }
    percentiles.push_back(percentile);
  }
  return percentiles;
}

SettingValue PercentilesValue(Percentiles& percentiles) {
  const auto get = [&percentiles] {
    std::string text;
    for (const double each : percentiles)
      text += fmt::format("{}{}", text.empty() ? "" : " ", each);
    return text;
  };
  const auto set = [&percentiles](std::string_view text) -> Status {
    KB_TRY(Percentiles parsed, ParsePercentiles(text));
    percentiles = std::move(parsed);
    return Ok();
  };
  return {get, set};
}

void ForEachUsed(Engine& engine, FunctionRef<void(std::string_view, const CommandFigures&)> visit) {
  for (const auto& command : engine.commands().all()) {
    const CommandFigures* figures = engine.statistics().commands.Find(*command);
    if (figures != nullptr) visit(command->name, *figures);
  }
}

void WriteCalls(InfoWriter& out, Engine& engine) {
  ForEachUsed(engine, [&out](std::string_view name, const CommandFigures& figures) {
    std::string value =
        fmt::format("calls={},usec={},usec_per_call={:.2f},rejected_calls={},failed_calls={}",
                    figures.calls, figures.nanos / kNanosPerMicro,
                    Micros(figures.nanos / std::max<uint64_t>(figures.calls, 1)), figures.rejected,
                    figures.failed);
    if (figures.slow_calls > 0) {
      value += fmt::format(
          ",slowlog_count={},slowlog_time_ms_sum={:.2f},slowlog_time_ms_max={:.2f}",
          figures.slow_calls, Millis(figures.slow_nanos), Millis(figures.slowest_nanos));
    }
    out.Field(fmt::format("cmdstat_{}", name), value);
  });
}

void WriteSlowCalls(InfoWriter& out, Engine& engine) {
  CommandFigures all;
  ForEachUsed(engine, [&all](std::string_view /*name*/, const CommandFigures& figures) {
    all.slow_calls += figures.slow_calls;
    all.slow_nanos += figures.slow_nanos;
    all.slowest_nanos = std::max(all.slowest_nanos, figures.slowest_nanos);
  });
  out.Field("slowlog_commands_count", all.slow_calls);
  out.Field("slowlog_commands_time_ms_max", fmt::format("{:.2f}", Millis(all.slowest_nanos)));
  out.Field("slowlog_commands_time_ms_sum", fmt::format("{:.2f}", Millis(all.slow_nanos)));
}

void WritePercentiles(InfoWriter& out, Engine& engine, const Percentiles& percentiles) {
  if (!engine.statistics().commands.tracks_latency() || percentiles.empty()) return;
  ForEachUsed(engine, [&](std::string_view name, const CommandFigures& figures) {
    if (figures.histogram == nullptr) return;
    std::string value;
    for (const double percentile : percentiles) {
      value += fmt::format("{}p{}={:.3f}", value.empty() ? "" : ",", percentile,
                           Micros(figures.histogram->Quantile(percentile / 100)));
    }
    out.Field(fmt::format("latency_percentiles_usec_{}", name), value);
  });
}

}  // namespace

void AddCallInfo(Engine& engine) {
  const auto percentiles = std::make_shared<Percentiles>(Percentiles{50, 99, 99.9});
  engine.settings().Add({"latency-tracking-info-percentiles", PercentilesValue(*percentiles),
                         "The percentiles of INFO latencystats.", kManyWords});
  Info& info = engine.info();
  info.Add("Stats", [&engine](InfoWriter& out) { WriteSlowCalls(out, engine); });
  info.Add("Commandstats", [&engine](InfoWriter& out) { WriteCalls(out, engine); });
  info.Add("Latencystats", [&engine, percentiles](InfoWriter& out) {
    WritePercentiles(out, engine, *percentiles);
  });
  info.Add("Errorstats", [&engine](InfoWriter& out) {
    for (const auto& [code, count] : engine.statistics().errors.by_code()) {
      out.Field("errorstat_" + code, fmt::format("count={}", count));
    }
  });
}

}  // namespace keybell
