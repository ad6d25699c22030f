#include "cluster/bus/node_link.h"

#include <array>
#include <span>
#include <utility>

#include "net/server.h"
#include "net/sockets.h"
#include "replication/replication.h"

namespace keybell::cluster {
namespace {

constexpr size_t kReadAhead = 256 * kKiB;

}  // namespace

NodeLink::NodeLink(const Commons& commons, Member node, const Limits& limits)
    : commons_(commons), node_(std::move(node)), limits_(limits) {}

void NodeLink::Send(std::initializer_list<std::string_view> words) {
  Reply request = StartRequest(words.size());
  for (const std::string_view word : words) request.Bulk(word);
}

Reply NodeLink::StartRequest(size_t words) {
  if (!expects_reply()) silent_since_ = commons_.engine.clock().SteadyMicros();
  ++awaited_;
  Reply request(requests_, Protocol::kResp2);
  request.Array(words);
  return request;
}

Status NodeLink::Advance() {
  const Status stepped = Step();
  return stepped.ok() ? Ok() : Named(stepped);
}

Status NodeLink::Named(const Status& cause) const {
  return Error("the link to node {} of shard {} failed: {}", node_.id, node_.shard,
               cause.message());
}

Status NodeLink::Step() {
  input_.Consume(std::exchange(given_, 0));
  if (!stream_) KB_TRY(Connect());
  if (!stream_) return Ok();
  if (requests_.overflowed()) return Error("too much waits to be sent");
  if (ended_.ok() && ready_.readable) ended_ = Read();
  KB_TRY(TakeGreetings());
  if (ended_.ok() && has_to_send() && (ready_.writable || !congested_)) ended_ = Write();
  ready_ = {};
  if (!ended_.ok()) return starved_ ? Error(ended_.message()) : Ok();
  stream_->Want({.readable = true, .writable = congested_});
  return expects_reply() ? CheckSilence() : Ok();
}

Status NodeLink::CheckSilence() {
  const int64_t now = commons_.engine.clock().SteadyMicros();
  if (!starved_) silent_since_ = now;
  if (now - silent_since_ < limits_.timeout_micros) return Ok();
  // It may be this process that has stood still, since the loop last looked at the socket.
  ended_ = Read();
  if (silent_since_ >= now || !ended_.ok()) return TakeGreetings();
  return Error("no answer within {} ms", limits_.timeout_micros / kMicrosPerMilli);
}

Result<Dial::Target> NodeLink::Target() const {
  const bool tls = commons_.server.tls().for_cluster();
  if (tls && node_.tls_port == 0) return Error("it has no TLS port, and tls-cluster is yes here");
  if (!tls && node_.port == 0) return Error("it has only a TLS port, and tls-cluster is no here");
  return Dial::Target{node_.host, tls ? node_.tls_port : node_.port, tls, limits_.timeout_micros};
}

Status NodeLink::Connect() {
  if (!dial_) {
    KB_TRY(Dial::Target target, Target());
    dial_.emplace(commons_.server.dialer(), std::move(target));
  }
  KB_TRY(std::optional<Socket> socket, dial_->Advance());
  if (!socket) return Ok();
  dial_.reset();
  stream_.emplace(commons_.server.loop(), *std::move(socket), [this](Readiness readiness) {
    ready_.readable |= readiness.readable;
    ready_.writable |= readiness.writable;
  });
  silent_since_ = commons_.engine.clock().SteadyMicros();
  Greet();
  return Ok();
}

void NodeLink::Greet() {
  const auto send = [this](std::initializer_list<std::string_view> words) {
    Reply(greetings_, Protocol::kResp2).BulkArray(words);
    ++greetings_awaited_;
  };
  const ReplicationOptions& login = commons_.replication.options();
  if (!login.password.empty()) {
    login.user.empty() ? send({"AUTH", login.password})
                       : send({"AUTH", login.user, login.password});
  }
  send({"CLUSTER", "MYID"});
}

Status NodeLink::TakeGreetings() {
  while (greetings_awaited_ > 0) {
    KB_TRY(const std::optional<NodeReply> reply, Parse());
    if (!reply) break;
    const bool of_login = greetings_awaited_ > 1;
    if (reply->kind == NodeReply::Kind::kError) {
      // A server without AUTH repeats its arguments.
      const std::string_view cause = reply->text.substr(0, reply->text.find(", with args"));
      return of_login || cause.starts_with("NOAUTH") || cause.starts_with("NOPERM")
                 ? Error("it refuses masteruser and masterauth: {}", cause)
                 : Error("it answers {}", cause);
    }
    if (!of_login && reply->text != node_.id) return Error("another node has its address");
    --greetings_awaited_;
  }
  return Ok();
}

Status NodeLink::Read() {
  if (!starved_ && input_.size() >= kReadAhead) return Ok();
  KB_TRY(const size_t size, stream_->Read(input_.Reserve()));
  if (size == 0) return Ok();
  input_.Commit(size);
  starved_ = false;
  silent_since_ = commons_.engine.clock().SteadyMicros();
  return Ok();
}

Status NodeLink::Write() {
  OutputQueue& output = up() ? requests_ : greetings_;
  std::array<std::string_view, kMostPiecesPerSend> room;
  KB_TRY(const size_t sent, stream_->Write(std::span(room).first(output.Peek(room))));
  output.Consume(sent);
  // Room in a full socket shows that the far end reads. That an empty one takes bytes does not.
  if (congested_ && sent > 0) silent_since_ = commons_.engine.clock().SteadyMicros();
  congested_ = !output.empty();
  return Ok();
}

Result<std::optional<NodeReply>> NodeLink::Parse() {
  input_.Consume(std::exchange(given_, 0));
  if (starved_) return std::nullopt;
  KB_TRY(const std::optional<NodeReply> reply, ParseNodeReply(input_.view(), items_));
  if ((reply ? reply->size : input_.size()) > limits_.largest_reply) {
    return Error("a reply is longer than {} bytes", limits_.largest_reply);
  }
  starved_ = !reply;
  if (reply) given_ = reply->size;
  return reply;
}

Result<std::optional<NodeReply>> NodeLink::Receive() {
  if (!up()) return std::nullopt;
  Result<std::optional<NodeReply>> reply = Parse();
  if (!reply.ok()) return Named(std::move(reply).status());
  if (!*reply || (*reply)->kind == NodeReply::Kind::kPush) return reply;
  if (awaited_ == 0) return Named(Error("it sent a reply to no request"));
  --awaited_;
  return reply;
}

Wake NodeLink::wake() const {
  if (!stream_) return dial_ ? dial_->wake() : Wake::Now();
  if (!ended_.ok() || (!starved_ && input_.size() > given_)) return Wake::Now();
  if (has_to_send() && !congested_) return Wake::Now();
  return {.steady = expects_reply() ? silent_since_ + limits_.timeout_micros : kNever};
}

}  // namespace keybell::cluster
