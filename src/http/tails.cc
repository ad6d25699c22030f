#include "http/tails.h"

#include <utility>

#include "base/numbers.h"
#include "engine/engine.h"
#include "feeds/catalog.h"
#include "http/sample.h"

namespace keybell::http {
namespace {

bool Passes(const Glob& pattern, std::string_view subject) {
  return pattern.matches_everything() || pattern.Matches(subject);
}

// A flush has neither a key nor a channel, and concerns every pattern.
bool Passes(const Glob& pattern, const StreamRecord& record) {
  if (pattern.matches_everything()) return true;
  bool passes = true;
  record.ForEachField([&](std::string_view name, std::string_view value) {
    if (name == "key" || name == "channel") passes = pattern.Matches(value);
  });
  return passes;
}

}  // namespace

class Tails::KeyTail final : public EventStream {
 public:
  KeyTail(Tails& tails, Glob glob, bool all)
      : pattern(std::move(glob)), all_databases(all), sample(EntropySeed()), tails_(tails) {
    tails_.of_keys_.push_back(this);
    tails_.Listen();
  }
  ~KeyTail() override {
    std::erase(tails_.of_keys_, this);
    tails_.Listen();
  }

  Step Next(Buffer& out, int64_t now) override { return {Await::kWrite, sample.Report(out, now)}; }

  bool Covers(int db) const { return all_databases || db == 0; }

  Glob pattern;
  bool all_databases;
  Sample sample;

 private:
  Tails& tails_;
};

class Tails::FeedTail final : public EventStream {
 public:
  FeedTail(Tails& tails, FeedPlace place, Glob pattern)
      : tails_(tails),
        place_(std::move(place)),
        pattern_(std::move(pattern)),
        sample_(EntropySeed()) {
    ++tails_.of_feeds_;
  }
  ~FeedTail() override { --tails_.of_feeds_; }

  Step Next(Buffer& out, int64_t now) override {
    constexpr size_t kBatch = 2048;
    if (!place_.backend().readable()) return {};
    const Feed* feed = place_.Settle(out);
    if (feed == nullptr) return {.await = Await::kSync, .over = true};
    const Stream stream = feed->stream();
    const auto fresh = stream.records().After(place_.id, kBatch);
    fresh.ForEach([this](const StreamRecord& record) {
      place_.id = record.id();
      if (!Passes(pattern_, record)) return;
      if (Sample::Event* event = sample_.Offer(record.id().time)) {
        record.ForEachField([event](auto name, auto value) { event->Add(name, value); });
      }
    });
    const int64_t report_at = sample_.Report(out, now);
    return {Await::kSync, fresh.size == kBatch ? 0 : report_at};
  }

 private:
  Tails& tails_;
  FeedPlace place_;
  Glob pattern_;
  Sample sample_;
};

std::unique_ptr<EventStream> Tails::OfKeys(Glob pattern, bool all_databases) {
  return std::make_unique<KeyTail>(*this, std::move(pattern), all_databases);
}

std::unique_ptr<EventStream> Tails::OfFeed(FeedPlace place, Glob pattern) {
  return std::make_unique<FeedTail>(*this, std::move(place), std::move(pattern));
}

void Tails::Listen() {
  backend_.engine().keyspace().observers().Listen(
      *this, {.events = of_keys_.empty() ? EventSet() : kAnnouncedChanges});
}

// The other key of a rename is left out, since it may be one that the user cannot read.
void Tails::AfterChange(const Change& change) {
  if (change.type == Type::kStream && backend_.feeds().Find(change.db, change.key)) return;
  const int64_t now = backend_.engine().keyspace().now();
  for (KeyTail* tail : of_keys_) {
    if (!tail->Covers(change.db) || !Passes(tail->pattern, change.key)) continue;
    Sample::Event* event = tail->sample.Offer(now);
    if (event == nullptr) continue;
    event->Add("event", InfoOf(change.event).name);
    event->Add("key", change.key);
    event->Add("db", NumberText(int64_t{change.db}));
    event->Add("type", keybell::NameOf(change.type));
    if (change.deadline != kNever) event->Add("deadline", NumberText(change.deadline));
  }
}

void Tails::AfterFlush(const Database& db) {
  for (KeyTail* tail : of_keys_) {
    if (!tail->Covers(db.index())) continue;
    if (Sample::Event* event = tail->sample.Offer(backend_.engine().keyspace().now())) {
      event->Add("event", "flushdb");
      event->Add("db", NumberText(int64_t{db.index()}));
    }
  }
}

}  // namespace keybell::http
