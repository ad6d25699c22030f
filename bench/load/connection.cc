#include "load/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "load/batch.h"

namespace keybell::load {
namespace {

constexpr size_t kFirstBufferSize = 16 << 10;
constexpr size_t kTlsRecordSize = 16 << 10;
constexpr size_t kAmpleBufferSize = 256 << 10;
constexpr size_t kMaxReplySize = size_t{1} << 30;

Status SystemError(std::string_view action) {
  return Error("cannot {}: {}", action, std::strerror(errno == EAGAIN ? ETIMEDOUT : errno));
}

template <typename Address>
Result<Descriptor> Connect(int family, const Address& address) {
  Descriptor descriptor(socket(family, SOCK_STREAM, 0));
  if (descriptor.number() < 0 ||
      connect(descriptor.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address)) {
    return SystemError("connect");
  }
  return descriptor;
}

Result<Descriptor> ConnectToPath(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return Error("the socket's path is too long");
  path.copy(address.sun_path, path.size());
  return Connect(AF_UNIX, address);
}

Result<Descriptor> ConnectToPort(uint16_t port) {
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  KB_TRY(auto descriptor, Connect(AF_INET, address));
  const int on = 1;
  setsockopt(descriptor.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return descriptor;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void Connection::FreeTls::operator()(SSL* session) const { SSL_free(session); }

Connection::Connection(Descriptor socket, int64_t patience_ms)
    : socket_(std::move(socket)), buffer_(kFirstBufferSize, '\0') {
  const timeval patience{patience_ms / 1000, patience_ms % 1000 * 1000};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(descriptor(), SOL_SOCKET, direction, &patience, sizeof patience);
  }
}

Result<Connection> Connection::Open(const Options& options) {
  KB_TRY(auto descriptor,
         options.port != 0 ? ConnectToPort(options.port) : ConnectToPath(options.unix_socket));
  Connection connection(std::move(descriptor), options.patience_ms);
  if (options.tls) KB_TRY(connection.StartTls());
  // The round trip also keeps the cost of accepting out of the measurement.
  KB_TRY(connection.Run(options.resp3 ? "HELLO 3" : "PING"));
  return connection;
}

Result<Connection> Connection::OpenEventStream(const Options& options) {
  KB_TRY(auto descriptor, ConnectToPort(options.http_port));
  Connection connection(std::move(descriptor), options.patience_ms);
  KB_TRY(connection.Send("GET /feeds/feed/events HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  for (std::string_view head; head.find('}') == head.npos;) {
    KB_TRY(connection.Read());
    head = {connection.buffer_.data(), connection.filled_};
    if (!head.starts_with("HTTP/1.1 200")) return Error("the server replied {}", FirstLine(head));
  }
  connection.filled_ = 0;
  return connection;
}

Status Connection::StartTls() {
  static SSL_CTX* const context = SSL_CTX_new(TLS_client_method());
  tls_.reset(SSL_new(context));
  if (tls_ && SSL_set_fd(tls_.get(), descriptor()) == 1 && SSL_connect(tls_.get()) == 1)
    return Ok();
  return Error("the TLS handshake failed");
}

Result<int64_t> Connection::ReceiveEvents() {
  KB_TRY(Read());
  return std::count(buffer_.data(), buffer_.data() + std::exchange(filled_, 0), '}');
}

Status Connection::Send(std::string_view requests) {
  while (!requests.empty()) {
    const ssize_t sent = tls_ ? SSL_write(tls_.get(), requests.data(), requests.size())
                              : send(descriptor(), requests.data(), requests.size(), MSG_NOSIGNAL);
    if (sent <= 0) return SystemError("send");
    requests.remove_prefix(sent);
  }
  return Ok();
}

Status Connection::Run(std::string_view command, int64_t times) {
  const Command round[] = {{.text = std::string(command)}};
  return RunRounds(round, times);
}

Status Connection::RunRounds(std::span<const Command> round, int64_t times) {
  constexpr int64_t kPipeline = 1000;
  KB_TRY(auto batch, Batch::Compile(round, std::min(times, kPipeline), 0));
  for (; times > 0; times -= kPipeline) {
    const int64_t rounds = std::min(times, kPipeline);
    KB_TRY(Send(batch.Next(rounds)));
    int64_t awaited = rounds * std::ssize(round);
    const auto count = [&awaited](std::string_view) {
      --awaited;
      return Ok();
    };
    while (awaited > 0) KB_TRY(Receive(count));
  }
  return Ok();
}

Status Connection::Read() {
  if (filled_ >= kMaxReplySize) return Error("a reply is over {} bytes", kMaxReplySize);
  // The poller would not notice the rest of a TLS record.
  if (buffer_.size() - filled_ < (tls_ ? kTlsRecordSize : 1)) buffer_.resize(2 * buffer_.size());
  char* const room = buffer_.data() + filled_;
  const size_t size = buffer_.size() - filled_;
  const ssize_t received =
      tls_ ? SSL_read(tls_.get(), room, size) : recv(descriptor(), room, size, 0);
  if (received < 0) return SystemError("receive");
  if (received == 0) return Error("the server closed a connection");
  filled_ += received;
  if (filled_ == buffer_.size() && filled_ < kAmpleBufferSize) buffer_.resize(2 * filled_);
  return Ok();
}

void Connection::Keep(std::string_view rest) {
  if (rest.size() != filled_) std::memmove(buffer_.data(), rest.data(), rest.size());
  filled_ = rest.size();
}

Poller::Poller() : epoll_(epoll_create1(0)) {}

Status Poller::Watch(const Connection& connection, uint32_t tag) {
  epoll_event event{.events = EPOLLIN, .data = {.u32 = tag}};
  if (epoll_ctl(epoll_.number(), EPOLL_CTL_ADD, connection.descriptor(), &event) != 0) {
    return SystemError("watch a connection");
  }
  events_.emplace_back();
  return Ok();
}

Result<std::span<const uint32_t>> Poller::Wait(int64_t millis) {
  const int count =
      TEMP_FAILURE_RETRY(epoll_wait(epoll_.number(), events_.data(), events_.size(), millis));
  if (count < 0) return SystemError("wait for input");
  ready_.resize(count);
  for (int i = 0; i < count; ++i) ready_[i] = events_[i].data.u32;
  return ready_;
}

}  // namespace keybell::load
