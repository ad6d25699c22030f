#include "http/access.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/acl/acl.h"
#include "engine/engine.h"
#include "http/encodings.h"
#include "net/sockets.h"

namespace keybell::http {
namespace {

std::string_view WithoutPort(std::string_view host) {
  if (host.starts_with('[')) return host.substr(1, host.find(']') - 1);
  host = host.substr(0, host.find(':'));
  if (host.ends_with('.')) host.remove_suffix(1);
  return host;
}

// Following a link is fine: the page that had it sees nothing of the answer.
bool IsFromAnotherSite(const Request& request) {
  if (!request.fetch_site.empty()) {
    return request.fetch_site != "same-origin" && request.fetch_site != "none" &&
           request.fetch_destination != "document";
  }
  return !request.origin.empty() && !request.origin.ends_with("://" + request.host);
}

std::optional<Login> ParseBasic(std::string_view header) {
  constexpr std::string_view kScheme = "Basic ";
  if (!EqualsIgnoringCase(header.substr(0, kScheme.size()), kScheme)) return std::nullopt;
  const auto pair = DecodeBase64(header.substr(kScheme.size()));
  const size_t colon = pair ? pair->find(':') : std::string::npos;
  if (colon == std::string::npos) return std::nullopt;
  return Login{Login::Proof::kPassword,
               colon == 0 ? std::string(kDefaultUser) : pair->substr(0, colon),
               pair->substr(colon + 1)};
}

}  // namespace

Access::Access(Engine& engine) : engine_(engine) {
  engine.settings().Add(
      {"http-hosts", TextValue(hosts_),
       "The names, besides localhost and addresses, under which http-port is served without a "
       "password, or to this host.",
       kManyWords, [this] { return SplitWords(hosts_) ? Ok() : Error("unbalanced quotes"); }});
}

Status Access::CheckSource(const Request& request, const Visitor& visitor) const {
  if (!visitor.peer.on_this_host && engine_.acl().users().default_user().needs_no_password &&
      engine_.settings().Find("protected-mode")->value.get() == "yes") {
    return Error(
        "Keybell is in protected mode: it has no password, so it serves only its own host. Set "
        "requirepass or, on a network that you trust, protected-mode no.");
  }
  // A browser on this host could otherwise be made to guess the password.
  const std::string_view host = WithoutPort(request.host);
  if (visitor.peer.on_this_host && !visitor.peer.tls && !IsKnownHost(host)) {
    return Error("The host name {} is not in http-hosts.", Quote(host));
  }
  return IsFromAnotherSite(request) ? Error("Pages of other sites may not read this.") : Ok();
}

bool Access::IsKnownHost(std::string_view host) const {
  const auto is_host = [host](std::string_view name) {
    return EqualsIgnoringCase(WithoutPort(name), host);
  };
  return host.empty() || is_host("localhost") || IsIpAddress(std::string(host)) ||
         std::ranges::any_of(SplitWords(hosts_).value_or(std::vector<std::string>()), is_host);
}

Status Access::CheckHost(const Request& request, const Visitor& visitor, const User* user) const {
  const User& who = user != nullptr ? *user : engine_.acl().users().default_user();
  const std::string_view host = WithoutPort(request.host);
  // Under TLS, the browser has checked the name against our certificate.
  if (visitor.peer.tls || !who.is_open() || IsKnownHost(host)) return Ok();
  return Error("The host name {} is not in http-hosts. Add it there, or use a password.",
               Quote(host));
}

Result<Login> Access::LogIn(const Request& request, const Visitor& visitor) const {
  if (!request.authorization.empty()) {
    std::optional<Login> login = ParseBasic(request.authorization);
    if (!login) return Error("Only Basic authentication is understood.");
    const std::string client =
        fmt::format("addr={} laddr={} name=http", visitor.peer.address, visitor.peer.local_address);
    if (!engine_.acl().Authenticate(login->name, login->password, client).ok()) {
      return Error("The name or the password is wrong, or the user is off.");
    }
    return *std::move(login);
  }
  if (visitor.certified_user) {
    Login login{Login::Proof::kCertificate, *visitor.certified_user};
    if (UserOf(login) != nullptr) return login;
  }
  if (!engine_.acl().default_user_is_open()) return Error("A user's name and password are needed.");
  return Login{Login::Proof::kNone, std::string(kDefaultUser)};
}

const User* Access::UserOf(const Login& login) const {
  const User* user = engine_.acl().users().Find(login.name);
  if (user == nullptr || !user->enabled) return nullptr;
  if (login.proof == Login::Proof::kNone && !user->is_open()) return nullptr;
  if (login.proof == Login::Proof::kPassword && !user->Accepts(login.password)) return nullptr;
  return user;
}

std::function<bool()> Access::Watch(Login login, Permission permission) const {
  return [this, login = std::move(login), permission = std::move(permission),
          checked = engine_.acl().changes()]() mutable {
    if (checked == engine_.acl().changes()) return true;
    const User* user = UserOf(login);
    if (user == nullptr || !permission(*user).ok()) return false;
    checked = engine_.acl().changes();
    return true;
  };
}

Status Access::MayRun(const User& user, Args words, int64_t db) const {
  if (db != 0) {
    const NumberText index(db);
    const std::string_view select[] = {"select", index};
    KB_TRY(MayRun(user, select));
  }
  const Denial denial = user.Check(*engine_.commands().Find(words[0]), words);
  return denial ? Error("{}.", Explain(denial, user, true)) : Ok();
}

Status Access::MaySelectAny(const User& user) const {
  // A rule for single databases does not match this one.
  static constexpr std::string_view kWords[] = {"select", "-1"};
  return MayRun(user, kWords);
}

Status Access::MayListKeys(const User& user, std::string_view pattern) const {
  if (Acl::MayReadAll(user, pattern, *engine_.commands().Find("scan"))) return Ok();
  return Error("User {} needs SCAN, and to read all keys that {} can match.", user.name,
               Quote(pattern));
}

}  // namespace keybell::http
