#include "cluster/feeds/feed_records.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/random.h"
#include "base/text.h"
#include "cluster/fields.h"
#include "feeds/feed.h"

namespace keybell::cluster {
namespace {

using Words = std::vector<std::string>;

template <typename Visit>
void ForEachPair(const Words& words, const Visit& visit) {
  for (size_t i = 0; i + 1 < words.size(); i += 2) visit(words[i], words[i + 1]);
}

}  // namespace

std::string FeedRecord::DescribeLimits() {
  return fmt::format("a cluster has at most {} feeds, whose definitions take at most {} bytes",
                     kMaxCount, kMaxTotalSize);
}

std::string FeedRecord::NewId(Random& random) { return fmt::format("{:016x}", random.Next()); }

FeedRecord FeedRecord::Of(const Feed& feed) {
  const Partition partition = feed.partition().value_or(Partition{feed.name()});
  FeedRecord record{partition.feed, partition.id, partition.version, feed.definition()};
  const Stream stream = feed.stream();
  for (const auto& [name, group] : stream.groups()) {
    record.groups.emplace(std::string_view(name), record.version);
  }
  return record;
}

Result<FeedRecord> FeedRecord::Parse(std::string_view text) {
  KB_TRY(const Fields fields, Fields::Parse(text));
  const Words options = fields.List("options");
  KB_TRY(FeedRequest request,
         FeedRequest::Parse(std::vector<std::string_view>(options.begin(), options.end())));
  FeedRecord record{fields.Text("name"), fields.Text("id"), fields.Number("version"),
                    std::move(request.definition)};
  if (record.id.empty() || options.empty() || record.version <= 0) {
    return Error("it lacks an ID, a version or options");
  }
  ForEachPair(fields.List("groups"), [&](const std::string& group, const std::string& version) {
    record.groups[group] = ParseInteger(version).value_or(0);
  });
  record.repeats = fields.Number("repeats");
  return record;
}

std::string FeedRecord::Format() const {
  Words asked;
  for (const auto& [group, at] : groups) asked.insert(asked.end(), {group, std::to_string(at)});
  return Fields()
      .Set("name", name)
      .Set("id", id)
      .Set("version", version)
      .Set("options", definition.Words())
      .Set("groups", asked)
      .Set("repeats", repeats)
      .Format();
}

Status FeedRecord::Fit(int64_t spared) {
  for (size_t size = Format().size(); size > kMaxSize; size = Format().size()) {
    std::multimap<int64_t, std::string> by_age;
    for (const auto& [group, at] : groups) {
      if (at < spared) by_age.emplace(at, group);
    }
    if (by_age.empty()) {
      return Error("in a cluster, a feed's name, options and groups take at most {} bytes",
                   kMaxSize);
    }
    constexpr size_t kBytesBesideName = 15;
    for (const auto& [at, group] : by_age) {
      groups.erase(group);
      size -= std::min(size, group.size() + kBytesBesideName);
      if (size <= kMaxSize) break;
    }
  }
  return Ok();
}

Result<FeedReport> FeedReport::Parse(std::string_view text) {
  KB_TRY(const Fields fields, Fields::Parse(text));
  FeedReport report{fields.Number("revision")};
  ForEachPair(fields.List("problems"), [&](const std::string& id, const std::string& problem) {
    report.problems[id] = problem;
  });
  ForEachPair(fields.List("sealed"), [&](const std::string& home, const std::string& ids) {
    const Words each = SplitWords(ids).value_or(Words());
    report.sealed[home].insert(each.begin(), each.end());
  });
  return report;
}

std::string FeedReport::Format() const {
  Words reasons;
  for (const auto& [id, problem] : problems) reasons.insert(reasons.end(), {id, problem});
  Words homes;
  for (const auto& [home, ids] : sealed) {
    homes.insert(homes.end(), {home, ""});
    for (const std::string& id : ids) homes.back().append(" ").append(id);
  }
  return Fields().Set("revision", revision).Set("problems", reasons).Set("sealed", homes).Format();
}

}  // namespace keybell::cluster
