#include "http/http_server.h"

#include <algorithm>
#include <utility>

#include "base/numbers.h"
#include "net/server.h"

namespace keybell::http {
namespace {

enum TlsChoice : int { kTlsAuto, kTlsYes, kTlsNo };
constexpr std::string_view kTlsChoices[] = {"auto", "yes", "no"};

}  // namespace

HttpServer::HttpServer(Engine& engine, Server& server, Storage& storage, FeedCatalog& feeds)
    : engine_(engine), server_(server), backend_(engine, storage, feeds), routes_(backend_) {
  AddSettings();
  server.listeners().AddService(
      {"HTTP", [this] { return Listeners::Port{port_, wants_tls()}; },
       [this](Socket socket, Peer peer) { Take(std::move(socket), std::move(peer)); }});
  engine.info().Add("Clients", [this](InfoWriter& out) {
    out.Field("http_connections", connections_.size());
    out.Field("http_streams", CountStreams());
  });
  engine.AddJob([this](const TimeSlice& slice) { return Serve(slice); });
}

void HttpServer::AddSettings() {
  Settings& settings = engine_.settings();
  const auto update = [this] { return server_.listeners().Update(); };
  settings.Add({"http-port", IntegerValue(port_, 0, UINT16_MAX),
                "The TCP port for metrics, feeds' events and the console; 0 is none.", 0, update});
  settings.Add({"http-tls", ChoiceValue(tls_, kTlsChoices),
                "Whether http-port speaks TLS: yes, no, or auto to do so if there is a tls-port.",
                0, update});
  settings.Add({"http-max-connections", IntegerValue(max_connections_, 2, UINT16_MAX),
                "The most connections to http-port. Three quarters of them may be event streams."});
  settings.Add({"http-timeout", IntegerValue(timeout_seconds_, 1, INT32_MAX),
                "Seconds after which an HTTP client that neither asks nor reads is closed."});
}

bool HttpServer::wants_tls() const {
  return tls_ == kTlsYes || (tls_ == kTlsAuto && server_.listeners().tls_port() != 0);
}

size_t HttpServer::CountStreams() const {
  return std::ranges::count_if(connections_, &Connection::streams);
}

void HttpServer::Take(Socket socket, Peer peer) {
  if (std::ssize(connections_) >= max_connections_) {
    const int64_t now = engine_.clock().SteadyMicros();
    const auto spare = std::ranges::find_if(connections_, [now](const Connection& connection) {
      return connection.IsDispensable(now);
    });
    if (spare == connections_.end()) {
      const Response refusal =
          Response::Text(Code::kUnavailable, "http-max-connections has been reached.");
      const int64_t seconds = engine_.clock().WallMicros() / kMicrosPerSecond;
      return socket.SendAndForget(refusal.Head(false, false, seconds) + refusal.body);
    }
    connections_.erase(spare);
  }
  Visitor visitor{std::move(peer)};
  if (socket.tls && server_.tls().names_users()) {
    visitor.certified_user = socket.tls->PeerCommonName();
  }
  connections_.emplace_back(static_cast<Port&>(*this), backend_, server_.loop(), std::move(socket),
                            std::move(visitor));
  NoteReady();
}

// Probes and scrapes are served however many clients and streams there are.
Response HttpServer::Answer(const Request& request, const Visitor& visitor) {
  constexpr size_t kMostUnsent = 64 * kMiB;
  Response response = routes_.Answer(request, visitor);
  if (response.events) {
    // An EventSource that gets any other status never comes back.
    const auto refusal = [&](std::string_view cause) {
      if (request.last_event_id.empty()) return Response::Text(Code::kUnavailable, cause);
      return Response{Code::kOk, response.type, fmt::format(": {}\nretry: 2000\n\n", cause)};
    };
    const int64_t streams = CountStreams();
    if (streams >= max_connections_ * 3 / 4) {
      return refusal("http-max-connections allows no more streams.");
    }
    const auto max_clients = ParseInteger(engine_.settings().Find("maxclients")->value.get());
    if (streams + std::ssize(engine_.clients().all()) >= *max_clients) {
      return refusal("maxclients has been reached.");
    }
  } else if (response.body_size() > 256 * kKiB) {
    size_t unsent = 0;
    for (const Connection& connection : connections_) unsent += connection.unsent();
    if (unsent > kMostUnsent) {
      return Response::Text(Code::kUnavailable, "Too many large answers are still unread.");
    }
  }
  return response;
}

Wake HttpServer::Serve(const TimeSlice& slice) {
  if (connections_.empty()) return {};
  // Under load, one look finds the news of several turns.
  const int64_t look_at = std::min(due_at_, looked_at_ + kLookMicros);
  if (slice.start() < look_at) return {.steady = look_at};
  looked_at_ = slice.start();
  due_at_ = kNever;
  for (size_t left = connections_.size(); left > 0; --left) {
    Connection& connection = connections_.front();
    const bool outdated = port_ == 0 || (wants_tls() && !connection.tls());
    if (const auto again_at = outdated ? std::nullopt : connection.Advance(slice)) {
      due_at_ = std::min(due_at_, *again_at);
      connections_.splice(connections_.end(), connections_, connections_.begin());
    } else {
      connections_.pop_front();
    }
    if (left > 1 && slice.IsOver()) {
      due_at_ = 0;
      break;
    }
  }
  return {.steady = due_at_};
}

}  // namespace keybell::http
