#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "cluster/etcd/messages.h"
#include "cluster/etcd/url.h"
#include "net/dialer.h"
#include "net/tls/context.h"

namespace keybell {

class Engine;
class InfoWriter;

namespace cluster::etcd {

// What a connection to etcd is for.
enum class Purpose : uint8_t { kRecords, kWatch, kLeases };

// What all connections to etcd share: the settings, the member in use, the login, and whether there
// is an outage.
class Access {
 public:
  explicit Access(Engine& engine);
  Status Start(std::string prefix);

  int64_t now() const { return clock_.SteadyMicros(); }
  const std::string& prefix() const { return prefix_; }

  // Members are indexes into the URLs.
  size_t member() const { return member_; }
  size_t member_count() const { return urls_.size(); }
  const Url& url(size_t member) const { return urls_[member]; }
  // Goes on to the next member, unless another connection has done so already.
  void Leave(size_t member);
  Dial::Target TargetOf(size_t member, int64_t timeout_micros);

  // How long a member may be silent about a renewal: a third of the lease, within bounds.
  int64_t patience() const { return patience_; }
  void NoteLease(int64_t seconds);

  bool has_user() const { return !user_.empty(); }
  bool needs_login() const { return has_user() && !token_; }
  Request Login() const { return LoginRequest(user_, password_); }
  // Empty if there is none.
  std::string token() const { return token_.value_or(""); }
  void SetToken(std::string token) { token_ = std::move(token); }
  void DropToken(std::string_view refused);

  // An outage lasts while any connection is failing. Each of its causes is logged once.
  void NoteFailure(Purpose purpose, size_t member, std::string_view cause);
  void NoteSuccess(Purpose purpose);
  // For a request that etcd understood and turned down, which is no outage.
  void NoteRefusal(std::string_view cause);
  void WriteInfo(InfoWriter& out) const;

  std::string local_address;

 private:
  Status CheckLogin() const;
  Status LoadTlsFiles();
  bool has_tls_files() const;

  const Clock& clock_;
  std::vector<Url> urls_;
  std::string user_;
  std::string password_;
  std::string authority_file_;
  TlsOptions::Identity identity_;

  std::string prefix_;  // empty until it has started
  size_t member_ = 0;
  TlsContext tls_;
  int64_t tls_loaded_at_ = 0;
  int64_t patience_ = kMicrosPerSecond;
  std::optional<std::string> token_;

  bool reached_ = false;
  std::bitset<3> failing_;  // by purpose
  std::set<std::string> logged_causes_;
  std::string last_error_;
  uint64_t failures_ = 0;
};

}  // namespace cluster::etcd
}  // namespace keybell
