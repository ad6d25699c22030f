#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "engine/client.h"
#include "http/request.h"
#include "resp/request_parser.h"

namespace keybell {
class Engine;
}

namespace keybell::http {

// The far end of a connection.
struct Visitor {
  Peer peer;
  std::optional<std::string> certified_user;
};

// Whom a request is from, and what vouches for that.
struct Login {
  enum class Proof : uint8_t { kNone, kPassword, kCertificate };

  Proof proof;
  std::string name;
  std::string password = {};
};

// Decides which requests are served. Errors are for people.
class Access {
 public:
  using Permission = std::function<Status(const User&)>;

  explicit Access(Engine& engine);

  // Protected mode, and pages of other sites.
  Status CheckSource(const Request& request, const Visitor& visitor) const;
  // Another site can point a name of its own at this server, and a browser then lets its pages read
  // the answers. So an unknown name is served only to who knows a secret, as `user` or, without
  // one, as the default user would have to.
  Status CheckHost(const Request& request, const Visitor& visitor, const User* user) const;

  // A wrong password goes to ACL LOG.
  Result<Login> LogIn(const Request& request, const Visitor& visitor) const;
  // Null if the login no longer holds.
  const User* UserOf(const Login& login) const;
  // Tells, as users change, whether the login holds and has the permission.
  std::function<bool()> Watch(Login login, Permission permission) const;

  // `words` are a command, by its own name. Any other database than 0 also takes a SELECT.
  Status MayRun(const User& user, Args words, int64_t db = 0) const;
  Status MaySelectAny(const User& user) const;
  Status MayListKeys(const User& user, std::string_view pattern) const;

 private:
  bool IsKnownHost(std::string_view host) const;

  Engine& engine_;
  std::string hosts_;
};

}  // namespace keybell::http
