#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "load/drain.h"
#include "load/expiry.h"
#include "load/options.h"
#include "load/traffic.h"

namespace keybell::load {
namespace {

Result<Figures> Measure(std::span<const std::string_view> args) {
  KB_TRY(const Options options, ParseOptions(args));
  if (options.mode == "traffic") return MeasureTraffic(options);
  if (options.mode == "lateness") return MeasureLateness(options);
  if (options.mode == "mass-expiry") return MeasureMassExpiry(options);
  if (options.mode == "feed-lateness") return MeasureFeedLateness(options);
  if (options.mode == "drain") return MeasureDrain(options);
  return Error("unknown mode '{}'; see --help", options.mode);
}

std::string AsJson(const Figures& figures) {
  std::string members;
  for (const auto& [name, value] : figures) {
    members += fmt::format(R"({}"{}": {})", members.empty() ? "" : ", ", name,
                           value ? fmt::format("{:.12g}", *value) : "null");
  }
  return "{" + members + "}";
}

int Run(std::span<const std::string_view> args) {
  if (std::ranges::find(args, "--help") != args.end()) {
    fmt::print("{}", kUsage);
    return 0;
  }
  const Result<Figures> figures = Measure(args);
  if (!figures.ok()) {
    fmt::print(stderr, "keybell-load: {}\n", figures.message());
    return 1;
  }
  fmt::print("{}\n", AsJson(*figures));
  return 0;
}

}  // namespace
}  // namespace keybell::load

int main(int argc, char** argv) {
  return keybell::load::Run(std::vector<std::string_view>(argv + 1, argv + argc));
}
