#include "feeds/stored_feeds.h"

#include <optional>
#include <ranges>

#include "base/log.h"
#include "base/text.h"
#include "commands/streams/stream_arguments.h"
#include "engine/engine.h"
#include "feeds/notes.h"

namespace keybell {
namespace {

std::optional<Partition> ToPartition(Args words) {
  if (words.size() != 5) return std::nullopt;
  Partition partition{std::string(words[0]), std::string(words[1])};
  words = words.subspan(2);
  for (int64_t* number : {&partition.version, &partition.floor, &partition.sealed_at}) {
    *number = ParseInteger(words.front()).value_or(-1);
    if (*number < 0) return std::nullopt;
    words = words.subspan(1);
  }
  return partition;
}

}  // namespace

StoredFeeds::StoredFeeds(Engine& engine, FeedCatalog& catalog, std::function<void()> loading)
    : engine_(engine), catalog_(catalog), loading_(std::move(loading)) {
  engine.AddAnnex(*this);
  const auto check = [this] { return CheckLoaded(); };
  engine.settings().Add({"feeds-without-log", YesNoValue(may_lack_log_),
                         "Allow feeds while appendonly is no, although a crash then loses records.",
                         0, check});
  engine.settings().Constrain("appendonly", check);
}

std::string StoredFeeds::SettingOf(std::string_view name) const {
  const Settings::Row* setting = engine_.settings().Find(name);
  return setting != nullptr ? setting->value.get() : "";
}

bool StoredFeeds::durable() const {
  const std::string policy = SettingOf("appendfsync");
  return SettingOf("appendonly") == "yes" && (policy == "auto" || policy == "always");
}

Status StoredFeeds::CheckLog(std::string_view what) const {
  if (may_lack_log_ || SettingOf("appendonly") == "yes") return Ok();
  return Error(
      "{} needs the log, without which a crash loses records. Set 'appendonly yes' or, to accept "
      "that loss, 'feeds-without-log yes'",
      what);
}

Status StoredFeeds::CheckLoaded() {
  if (catalog_.all().empty()) return Ok();
  return CheckLog("feed " + Quote(catalog_.all().begin()->first.second));
}

// As after a snapshot of theirs.
void StoredFeeds::BeforeForeignWrite() {
  for (const auto& [name, feed] : catalog_.all()) {
    Log(LogLevel::kWarning,
        "Another server has added to the log, and made no records. From there on feed {} is a "
        "plain stream, until a FEED.CREATE adopts it",
        Quote(feed->name()));
  }
  catalog_.Clear();
}

void StoredFeeds::Discard() {
  catalog_.Clear();
  loading_();
}

void StoredFeeds::SaveFields(Fields& fields) const {
  for (const auto& [name, feed] : catalog_.all()) {
    fields[std::string(kFeedsMark)].append(DefinitionNote(*feed)).append("\n");
    if (!feed->partition()) continue;
    fields[std::string(kPartitionsMark)].append(PartitionNote(*feed)).append("\n");
  }
}

Status StoredFeeds::Vet(const Fields& fields, std::span<const std::string> /*libraries*/) const {
  return fields.contains(kFeedsMark) ? CheckLog("the primary's feed") : Ok();
}

Status StoredFeeds::LoadFields(const Fields& fields) {
  for (const std::string_view mark : {kFeedsMark, kPartitionsMark}) {
    const auto found = fields.find(mark);
    if (found == fields.end()) continue;
    for (const auto line : std::views::split(found->second, '\n')) {
      if (!line.empty()) KB_TRY(Apply({line.begin(), line.end()}));
    }
  }
  return Ok();
}

Result<bool> StoredFeeds::ApplyNote(int /*db*/, std::string_view note) {
  const std::string_view mark = note.substr(0, note.find(' '));
  if (mark != kFeedsMark && mark != kPartitionsMark) return false;
  KB_TRY(Apply(note));
  // A replica logs it in turn.
  engine_.keyspace().CountEdit();
  return true;
}

// MARK drop DB NAME
// MARK trim DB NAME LAST-TRIMMED DROPPED
// MARK define DB NAME LAST-TRIMMED DROPPED OPTION...
// MARK partition DB NAME FEED ID VERSION FLOOR SEALED-AT
Status StoredFeeds::Apply(std::string_view note) {
  const auto unknown = [note] {
    return Error("it is damaged or needs a later version of Keybell, for {}", QuoteStart(note));
  };
  const std::vector<std::string> split = SplitWords(note).value_or(std::vector<std::string>());
  const std::vector<std::string_view> words(split.begin(), split.end());
  if (words.size() < 4) return unknown();
  const std::string_view verb = words[1];
  const std::string_view name = words[3];
  const uint64_t index = ParseUnsigned(words[2]).value_or(UINT64_MAX);
  if (index >= static_cast<uint64_t>(engine_.keyspace().database_count())) return unknown();
  const int db = static_cast<int>(index);

  if (words[0] == kPartitionsMark) {
    const std::optional<Partition> partition = ToPartition(Args(words).subspan(4));
    if (verb != "partition" || !partition) return unknown();
    if (Feed* feed = catalog_.Find(db, name)) catalog_.SetPartition(*feed, *partition);
    return Ok();
  }
  if (verb == "drop" && words.size() == 4) {
    if (Feed* feed = catalog_.Find(db, name)) catalog_.Remove(*feed);
    return Ok();
  }
  if (words.size() < 6 || (verb != "define" && verb != "trim")) return unknown();
  const std::optional<StreamId> last_trimmed = ParseStreamId(words[4]);
  const std::optional<uint64_t> dropped = ParseUnsigned(words[5]);
  if (!last_trimmed || !dropped) return unknown();
  if (verb == "define") KB_TRY(Define(db, name, Args(words).subspan(6)));
  if (Feed* feed = catalog_.Find(db, name)) feed->RestoreLosses({*last_trimmed, *dropped});
  return Ok();
}

Status StoredFeeds::Define(int db, std::string_view name, Args options) {
  Result<FeedRequest> request = FeedRequest::Parse(options);
  if (!request.ok()) return Error("feed {}: {}", Quote(name), request.message());
  // At start-up, a later note may yet drop the feed.
  if (engine_.keyspace().IsPausedFor(Keyspace::Pause::kReplica)) {
    KB_TRY(CheckLog("feed " + Quote(name)));
  }
  const Entry* entry = engine_.keyspace().db(db).Peek(name);
  if (entry == nullptr || entry->type() != Type::kStream || entry->deadline() != kNever) {
    return Error("feed {} has no stream", Quote(name));
  }
  catalog_.Define(db, name, std::move(request->definition)).Edit().records().KeepTight();
  return Ok();
}

}  // namespace keybell
