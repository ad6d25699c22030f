#include "http/routes.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/engine.h"
#include "http/console.h"
#include "http/console_files.h"
#include "http/feed_events.h"
#include "http/metrics.h"
#include "http/target.h"

namespace keybell::http {
namespace {

using enum Code;

constexpr std::string_view kEventsType = "text/event-stream; charset=utf-8";

std::optional<std::string> FeedNameIn(std::string_view path) {
  constexpr std::string_view kBefore = "/feeds/";
  constexpr std::string_view kAfter = "/events";
  if (!path.starts_with(kBefore)) return std::nullopt;
  path.remove_prefix(kBefore.size());
  if (!path.ends_with(kAfter)) return std::nullopt;
  path.remove_suffix(kAfter.size());
  return PercentDecode(path);
}

}  // namespace

// Answers with the code, and the error's text, if there is an error.
#define KB_REFUSE(code, outcome)                          \
  do {                                                    \
    if (const auto& checked = (outcome); !checked.ok()) { \
      return Response::Text(code, checked.message());     \
    }                                                     \
  } while (false)

struct Routes::Visit {
  const Request& request;
  const Target& target;
  const Login& login;
  const User& user;
};

Routes::Routes(const Backend& backend)
    : backend_(backend), access_(backend.engine()), tails_(backend) {}

Response Routes::Answer(const Request& request, const Visitor& visitor) {
  KB_REFUSE(kForbidden, access_.CheckSource(request, visitor));
  if (request.method != "GET" && request.method != "HEAD") {
    return Response::Text(kMethodNotAllowed, "This port only reads.");
  }
  if (request.has_body) return Response::Text(kBadRequest, "A request may have no body.");
  const Result<Target> target = Target::Parse(request.target);
  KB_REFUSE(kBadRequest, target);

  if (target->path == "/healthz") {
    KB_REFUSE(kForbidden, access_.CheckHost(request, visitor, nullptr));
    const Backend::Health health = backend_.health();
    return Response::Text(health == Backend::Health::kReady ? kOk : kUnavailable, NameOf(health));
  }
  const Result<Login> login = access_.LogIn(request, visitor);
  KB_REFUSE(kUnauthorized, login);
  const User* user = access_.UserOf(*login);
  KB_REFUSE(kForbidden, access_.CheckHost(request, visitor, user));
  return Route({request, *target, *login, *user});
}

Response Routes::Route(const Visit& visit) {
  const std::string_view path = visit.target.path;
  if (path == "/metrics" || path == "/console/figures") return Figures(visit);
  if (path == "/console/tail") return Tail(visit);
  if (const auto name = FeedNameIn(path)) {
    KB_REFUSE(kBadRequest, visit.target.CheckParameters({"db", "after"}));
    return OfFeed(visit, *name, nullptr);
  }
  for (const ConsoleFile& file : ConsoleFiles()) {
    const std::string_view served_as = file.path == "/console/index.html" ? "/" : file.path;
    if (path == served_as) return {kOk, file.type, std::string(file.content)};
  }
  return Response::Text(kNotFound, "There are /, /metrics, /healthz and /feeds/NAME/events.");
}

Response Routes::Figures(const Visit& visit) const {
  static constexpr std::string_view kWords[] = {"info", "all"};
  KB_REFUSE(kForbidden, access_.MayRun(visit.user, kWords));
  backend_.engine().keyspace().ReadClock();
  const auto feeds = CollectFeedFigures(backend_, access_, visit.user);
  if (visit.target.path == "/metrics") return RenderMetrics(backend_, feeds);
  return {kOk, "application/json", RenderConsoleFigures(backend_, feeds)};
}

Response Routes::OfFeed(const Visit& visit, std::string_view name, const Glob* tail_pattern) {
  const int databases = backend_.engine().keyspace().database_count();
  const int64_t db = ParseInteger(visit.target.Get("db", "0")).value_or(-1);
  if (db < 0 || db >= databases) {
    return Response::Text(kBadRequest, fmt::format("db must be from 0 to {}.", databases - 1));
  }
  const Access::Permission permission = [this, db, key = std::string(name)](const User& user) {
    const std::string_view words[] = {"xread", "streams", key, "0"};
    return access_.MayRun(user, words, db);
  };
  KB_REFUSE(kForbidden, permission(visit.user));

  const std::string_view resumed =
      tail_pattern == nullptr ? visit.request.last_event_id : std::string_view();
  Result<FeedPlace> place = FeedPlace::Make(
      backend_, db, name, resumed.empty() ? visit.target.Get("after", "$") : resumed);
  KB_REFUSE(kBadRequest, place);
  // An EventSource gives up on any error, so one that comes while data loads is made to wait.
  if (backend_.readable() && place->Find() == nullptr) {
    const std::string_view hint = backend_.engine().keyspace().by_slot()
                                      ? " A node serves its own partitions; see FEED.PARTITIONS."
                                      : "";
    return Response::Text(kNotFound,
                          fmt::format("Database {} has no feed {}.{}", db, Quote(name), hint));
  }
  return {kOk,
          kEventsType,
          {},
          tail_pattern != nullptr ? tails_.OfFeed(*std::move(place), *tail_pattern)
                                  : std::make_unique<FeedEvents>(*std::move(place)),
          access_.Watch(visit.login, permission)};
}

Response Routes::Tail(const Visit& visit) {
  if (tails_.full()) {
    return Response::Text(kUnavailable, fmt::format("{} tails are open already.", Tails::kMaxOpen));
  }
  const std::string match(visit.target.Get("match", "*"));
  Result<Glob> pattern = Glob::Compile(match);
  KB_REFUSE(kBadRequest, pattern);
  if (visit.target.parameters.contains("feed")) {
    return OfFeed(visit, visit.target.Get("feed", {}), &*pattern);
  }
  const bool all_databases = access_.MaySelectAny(visit.user).ok();
  const Access::Permission permission = [this, match, all_databases](const User& user) {
    if (all_databases) KB_TRY(access_.MaySelectAny(user));
    return access_.MayListKeys(user, match);
  };
  KB_REFUSE(kForbidden, permission(visit.user));
  return {kOk,
          kEventsType,
          {},
          tails_.OfKeys(*std::move(pattern), all_databases),
          access_.Watch(visit.login, permission)};
}

}  // namespace keybell::http
