#include "load/expiry.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "base/clock.h"
#include "base/numbers.h"
#include "load/connection.h"
#include "load/worker.h"

namespace keybell::load {
namespace {

constexpr std::string_view kPrefix = "due:";
constexpr size_t kDigits = 8;
constexpr int64_t kMarginMicros = kMicrosPerSecond;

int64_t Now() { return SystemClock().WallMicros(); }

// A template that sets the keys from `first` to `last`, one each time that it is sent.
std::string SetKeys(int64_t first, int64_t last, std::string_view option) {
  return fmt::format("SET {}{{next:{}-{:0{}}}} {{bytes:64}} {}", kPrefix, first, last, kDigits,
                     option);
}

std::string DueAt(int64_t micros) { return fmt::format("PXAT {}", micros / kMicrosPerMilli); }

int64_t WholeMillis(int64_t micros) { return micros - micros % kMicrosPerMilli; }

// Keys that fall due evenly over `spread_ms`, and how late each was heard of.
class DueKeys {
 public:
  DueKeys(int64_t keys, int64_t first_deadline, int64_t spread_ms)
      : heard_(keys), first_deadline_(WholeMillis(first_deadline)), spread_ms_(spread_ms) {}

  int64_t Deadline(int64_t key) const {
    return first_deadline_ + key * spread_ms_ / std::ssize(heard_) * kMicrosPerMilli;
  }

  Status CheckNoneIsDue() const {
    return Now() < first_deadline_ ? Ok() : Error("keys fell due before all were set");
  }

  Status Hear(std::string_view name, int64_t now) {
    const auto key =
        name.starts_with(kPrefix) ? ParseUnsigned(name.substr(kPrefix.size())) : std::nullopt;
    if (!key || *key >= heard_.size()) return Error("{} expired, but was not due", name);
    if (heard_[*key]) return Error("{} expired twice", name);
    const int64_t lateness = now - Deadline(*key);
    if (lateness < 0) return Error("{} expired {} us early", name, -lateness);
    heard_[*key] = true;
    ++events_;
    lateness_.Add(lateness);
    return Ok();
  }

  // The keys that were not heard of count as never.
  Samples Finish() {
    for (int64_t i = 0; i < missing(); ++i) lateness_.Add(kNever);
    return std::move(lateness_);
  }

  int64_t events() const { return events_; }
  int64_t missing() const { return std::ssize(heard_) - events_; }

 private:
  std::vector<bool> heard_;
  int64_t first_deadline_;
  int64_t spread_ms_;
  int64_t events_ = 0;
  Samples lateness_;
};

class Subscriber {
 public:
  explicit Subscriber(Connection connection) : connection_(std::move(connection)) {}

  Status Listen(Poller& poller, uint32_t tag) {
    KB_TRY(connection_.Run("SUBSCRIBE __keyevent@0__:expired"));
    return poller.Watch(connection_, tag);
  }

  Status Receive(DueKeys& keys) {
    int64_t now = 0;
    return connection_.Receive([&](std::string_view message) {
      if (now == 0) now = Now();
      message.remove_suffix(2);
      return keys.Hear(message.substr(message.rfind('\n') + 1), now);
    });
  }

 private:
  Connection connection_;
};

class FeedReader {
 public:
  explicit FeedReader(Connection connection)
      : worker_(std::move(connection), 0, Worker::AtEnd::kBlock) {}

  Status Listen(Poller& poller, uint32_t tag) {
    KB_TRY(worker_.AskForRecords());
    return poller.Watch(worker_.connection(), tag);
  }

  Status Receive(DueKeys& keys) {
    return worker_.Receive([&keys](const Record& record) {
      if (record.event != "expired") return Error("a record has the event '{}'", record.event);
      return keys.Hear(record.key, Now());
    });
  }

 private:
  Worker worker_;
};

// Reads a key every millisecond without waiting for earlier replies, so that a stall counts for as
// many requests as it would delay.
class Bystander {
 public:
  Bystander(Connection connection, int64_t start)
      : connection_(std::move(connection)), next_at_(start) {}

  Status SendIfDue() {
    const int64_t now = Now();
    if (now < next_at_) return Ok();
    next_at_ = WholeMillis(now) + kMicrosPerMilli;
    sent_at_.push_back(now);
    return connection_.Send("GET bystander\r\n");
  }

  Status Receive() {
    return connection_.Receive([this](std::string_view reply) {
      if (sent_at_.empty() || !reply.starts_with("$64\r")) {
        return Error("the other client got {}", FirstLine(reply));
      }
      round_trips_.Add(Now() - sent_at_.front());
      sent_at_.pop_front();
      return Ok();
    });
  }

  Result<Samples> Finish() {
    while (!sent_at_.empty()) KB_TRY(Receive());
    return std::move(round_trips_);
  }

 private:
  Connection connection_;
  int64_t next_at_;
  std::deque<int64_t> sent_at_;
  Samples round_trips_;
};

// A generous guess at how long it will take to set all keys, from setting a tenth of them.
Result<int64_t> TimeToSet(Connection& writer, int64_t keys) {
  const int64_t sample = keys / 10 + 1;
  const int64_t start = Now();
  KB_TRY(writer.Run(SetKeys(0, keys - 1, ""), sample));
  return (Now() - start) * 25 + kMarginMicros;
}

template <typename Listener>
Result<Figures> LatenessFor(const Options& options) {
  constexpr int64_t kMicrosToSetKey = 200;
  constexpr size_t kKeysPerBatch = 1000;
  KB_TRY(auto writer, Connection::Open(options));
  KB_TRY(auto connection, Connection::Open(options));
  DueKeys keys(options.keys, Now() + options.keys * kMicrosToSetKey + kMarginMicros,
               options.spread_ms);
  // In batches, since each may wait for a sync.
  std::vector<Command> batch;
  for (int64_t key = 0; key < options.keys; ++key) {
    batch.push_back({.text = SetKeys(key, key, DueAt(keys.Deadline(key)))});
    if (batch.size() < kKeysPerBatch && key + 1 < options.keys) continue;
    KB_TRY(writer.RunRounds(batch, 1));
    batch.clear();
  }
  Poller poller;
  Listener listener(std::move(connection));
  KB_TRY(listener.Listen(poller, 0));
  KB_TRY(keys.CheckNoneIsDue());

  const int64_t patience = options.patience_ms * kMicrosPerMilli;
  int64_t outwaited = 0;  // keys whose deadline is more than the patience ago
  // Once over 1% of the keys are that late, the 99th percentile is known to be too.
  while (keys.missing() > 0 && outwaited < options.keys &&
         outwaited - keys.events() <= options.keys / 100) {
    KB_TRY(const auto ready, poller.Wait(10));
    if (!ready.empty()) KB_TRY(listener.Receive(keys));
    while (outwaited < options.keys && keys.Deadline(outwaited) + patience < Now()) ++outwaited;
  }
  Samples lateness = keys.Finish();
  return Figures{{"messages", keys.events()},
                 {"p50_us", lateness.Percentile(50)},
                 {"p99_us", lateness.Percentile(99)},
                 {"max_us", lateness.Percentile(100)}};
}

}  // namespace

Result<Figures> MeasureLateness(const Options& options) { return LatenessFor<Subscriber>(options); }

Result<Figures> MeasureFeedLateness(const Options& options) {
  return LatenessFor<FeedReader>(options);
}

Result<Figures> MeasureMassExpiry(const Options& options) {
  enum Tag : uint32_t { kListener, kBystander };
  KB_TRY(auto writer, Connection::Open(options));
  KB_TRY(auto subscriber, Connection::Open(options));
  KB_TRY(writer.Run("SET bystander {bytes:64}"));
  KB_TRY(const int64_t lead, TimeToSet(writer, options.keys));
  const int64_t deadline = WholeMillis(Now() + lead);
  KB_TRY(writer.Run(SetKeys(0, options.keys - 1, DueAt(deadline)), options.keys));

  Poller poller;
  DueKeys keys(options.keys, deadline, 0);
  Subscriber listener(std::move(subscriber));
  KB_TRY(listener.Listen(poller, kListener));
  KB_TRY(keys.CheckNoneIsDue());
  KB_TRY(poller.Watch(writer, kBystander));
  Bystander bystander(std::move(writer), deadline);

  while (keys.missing() > 0 && Now() < deadline + options.patience_ms * kMicrosPerMilli) {
    KB_TRY(const auto ready, poller.Wait(1));
    KB_TRY(bystander.SendIfDue());
    for (const uint32_t tag : ready) {
      KB_TRY(tag == kListener ? listener.Receive(keys) : bystander.Receive());
    }
  }
  KB_TRY(auto round_trips, bystander.Finish());
  return Figures{{"messages", keys.events()},
                 {"last_event_us", keys.Finish().Percentile(100)},
                 {"p50_us", round_trips.Percentile(50)},
                 {"p99_us", round_trips.Percentile(99)},
                 {"max_us", round_trips.Percentile(100)}};
}

}  // namespace keybell::load
