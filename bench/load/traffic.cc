#include "load/traffic.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>

#include "base/clock.h"
#include "load/batch.h"
#include "load/connection.h"
#include "load/cpu_time.h"

namespace keybell::load {
namespace {

volatile std::sig_atomic_t told_to_stop = 0;

class Traffic {
 public:
  Traffic(const Options& options, Batch batch) : options_(options), batch_(std::move(batch)) {
    for (const Command& command : options.round) expectations_.emplace_back(command.expected);
  }

  Status Connect() {
    for (int64_t i = 0; i < options_.connections; ++i) {
      KB_TRY(auto connection, Connection::Open(options_));
      KB_TRY(poller_.Watch(connection, i));
      clients_.push_back({std::move(connection)});
    }
    if (options_.subscribe.empty() && !reads_events()) return Ok();
    for (int64_t i = 0; i < options_.subscribers; ++i) {
      KB_TRY(auto connection,
             reads_events() ? Connection::OpenEventStream(options_) : Connection::Open(options_));
      if (!reads_events()) KB_TRY(connection.Run(options_.subscribe, options_.subscriptions));
      KB_TRY(poller_.Watch(connection, clients_.size() + i));
      subscribers_.push_back({std::move(connection)});
    }
    return Ok();
  }

  Status WarmUp() {
    if (options_.warm_up_ms == 0) return Ok();
    KB_TRY(Run(options_.warm_up_ms));
    rounds_sent_ = 0;
    round_trips_ = {};
    for (Subscriber& subscriber : subscribers_) subscriber.messages = 0;
    return Ok();
  }

  Result<Figures> Measure() {
    KB_TRY(const double server_before, SettledCpuSeconds(options_.server_pid));
    KB_TRY(const double own_before, CpuSeconds(0));
    const int64_t start = clock_.SteadyMicros();
    if (options_.duration_ms > 0) stop_at_ = start + options_.duration_ms * kMicrosPerMilli;
    KB_TRY(Run(options_.cpu_ms));

    const int64_t elapsed = clock_.SteadyMicros() - start;
    KB_TRY(const double server_after, SettledCpuSeconds(options_.server_pid));
    KB_TRY(const double own_after, CpuSeconds(0));
    KB_TRY(const int64_t messages, CountMessages());
    Figures figures = {{"commands", rounds_sent_ * round_length()},
                       {"messages", messages},
                       {"seconds", Seconds(elapsed)},
                       {"p50_us", round_trips_.Percentile(50)},
                       {"p99_us", round_trips_.Percentile(99)},
                       {"max_us", round_trips_.Percentile(100)},
                       {"own_cpu_seconds", own_after - own_before}};
    if (options_.server_pid != 0) {
      figures.push_back({"server_cpu_seconds", server_after - server_before});
    }
    return figures;
  }

 private:
  struct Client {
    Connection connection;
    int64_t sent_at = 0;
    int64_t replies_due = 0;
    size_t next_in_round = 0;
  };

  struct Subscriber {
    Connection connection;
    int64_t messages = 0;
  };

  int64_t round_length() const { return std::ssize(expectations_); }
  bool reads_events() const { return options_.http_port != 0; }
  int64_t messages_due() const { return rounds_sent_ * options_.messages_per_round; }

  Status Run(int64_t cpu_ms) {
    stop_at_cpu_.reset();
    KB_TRY(const double used, CpuSeconds(options_.server_pid));
    for (Client& client : clients_) KB_TRY(SendBatch(client, clock_.SteadyMicros()));
    if (cpu_ms > 0) stop_at_cpu_ = used + Seconds(cpu_ms * kMicrosPerMilli);
    KB_TRY(AwaitReplies());
    if (reads_events()) {
      const auto is_behind = [this](const Subscriber& each) {
        return each.messages < messages_due();
      };
      while (std::ranges::any_of(subscribers_, is_behind)) KB_TRY(ReceiveSome());
      return Ok();
    }
    // A subscriber's reply follows all that was published to it before.
    for (Subscriber& subscriber : subscribers_) KB_TRY(subscriber.connection.Send("PING\r\n"));
    awaiting_ = subscribers_.size();
    return AwaitReplies();
  }

  Status SendBatch(Client& client, int64_t now) {
    int64_t rounds = options_.pipeline / round_length();
    if (options_.requests > 0) {
      rounds = std::min(rounds, options_.requests / round_length() - rounds_sent_);
    }
    if (rounds == 0 || now >= stop_at_ || told_to_stop != 0) return Ok();
    if (stop_at_cpu_) {
      KB_TRY(const double used, CpuSeconds(options_.server_pid));
      if (used >= *stop_at_cpu_) return Ok();
    }
    rounds_sent_ += rounds;
    ++awaiting_;
    client.sent_at = now;
    client.replies_due = rounds * round_length();
    return client.connection.Send(batch_.Next(rounds, &client - clients_.data(), clients_.size()));
  }

  Status AwaitReplies() {
    while (awaiting_ > 0) KB_TRY(ReceiveSome());
    return Ok();
  }

  Status ReceiveSome() {
    KB_TRY(const auto ready, poller_.Wait(options_.patience_ms));
    if (ready.empty()) return Error("the server was silent for {} ms", options_.patience_ms);
    // Subscribers go first, so that new writes do not outrun them.
    for (const uint32_t tag : ready) {
      if (tag >= clients_.size()) KB_TRY(Receive(subscribers_[tag - clients_.size()]));
    }
    for (const uint32_t tag : ready) {
      if (tag < clients_.size()) KB_TRY(Receive(clients_[tag]));
    }
    return Ok();
  }

  Status Receive(Client& client) {
    KB_TRY(client.connection.Receive([&](std::string_view reply) { return Check(client, reply); }));
    if (client.replies_due > 0) return Ok();
    --awaiting_;
    const int64_t now = clock_.SteadyMicros();
    round_trips_.Add(now - client.sent_at);
    return SendBatch(client, now);
  }

  Status Check(Client& client, std::string_view reply) {
    if (client.replies_due-- == 0) return Error("{} answers no request", FirstLine(reply));
    if (!expectations_[client.next_in_round].Allows(reply)) {
      const Command& command = options_.round[client.next_in_round];
      return Error("'{}' got {}, not {}", command.text, FirstLine(reply), command.expected);
    }
    if (++client.next_in_round == expectations_.size()) client.next_in_round = 0;
    return Ok();
  }

  Status Receive(Subscriber& subscriber) {
    if (reads_events()) {
      KB_TRY(const int64_t events, subscriber.connection.ReceiveEvents());
      subscriber.messages += events;
      return Ok();
    }
    return subscriber.connection.Receive([&](std::string_view reply) {
      // A message has three elements, or four with its pattern. Any other reply is the PING's.
      if (reply[1] == '3' || reply[1] == '4') {
        ++subscriber.messages;
      } else {
        --awaiting_;
      }
      return Ok();
    });
  }

  Result<int64_t> CountMessages() const {
    if (subscribers_.empty()) return 0;
    const int64_t due = options_.messages_per_round < 0 ? subscribers_[0].messages : messages_due();
    for (const Subscriber& subscriber : subscribers_) {
      if (subscriber.messages != due) {
        return Error("a subscriber got {} messages, not {}", subscriber.messages, due);
      }
    }
    return due * std::ssize(subscribers_);
  }

  const Options& options_;
  Batch batch_;
  std::vector<Expectation> expectations_;
  std::vector<Client> clients_;
  std::vector<Subscriber> subscribers_;
  Poller poller_;
  SystemClock clock_;
  Samples round_trips_;
  int64_t stop_at_ = kNever;
  std::optional<double> stop_at_cpu_;
  int64_t rounds_sent_ = 0;
  size_t awaiting_ = 0;  // connections
};

}  // namespace

Result<Figures> MeasureTraffic(const Options& options) {
  const int64_t round_length = std::ssize(options.round);
  if (round_length == 0) return Error("give at least one --command");
  if (std::ranges::count(std::array{options.requests, options.duration_ms, options.cpu_ms}, 0) !=
      2) {
    return Error("give one of --requests, --duration-ms and --cpu-ms");
  }
  if (options.cpu_ms + options.warm_up_ms > 0 && options.server_pid == 0) {
    return Error("--cpu-ms and --warm-up-ms need --server-pid");
  }
  if (options.http_port != 0 && options.messages_per_round < 0) {
    return Error("--http-port needs --messages-per-round");
  }
  if (options.pipeline % round_length != 0 || options.requests % round_length != 0) {
    return Error("--pipeline and --requests must be multiples of the round's {} commands",
                 round_length);
  }
  KB_TRY(auto batch, Batch::Compile(options.round, options.pipeline / round_length, options.seed));
  Traffic traffic(options, std::move(batch));
  KB_TRY(traffic.Connect());
  static_cast<void>(std::signal(SIGTERM, [](int) { told_to_stop = 1; }));
  KB_TRY(traffic.WarmUp());
  return traffic.Measure();
}

}  // namespace keybell::load
