#include "cluster/etcd/access.h"

#include <algorithm>

#include "base/log.h"
#include "engine/engine.h"

namespace keybell::cluster::etcd {
namespace {

SettingValue UrlsValue(std::vector<Url>& urls) {
  return {[&urls] {
            std::string text;
            for (const Url& url : urls) text += (text.empty() ? "" : " ") + url.Format();
            return text;
          },
          [&urls](std::string_view text) -> Status {
            KB_TRY(urls, ParseUrls(text));
            return Ok();
          }};
}

}  // namespace

Access::Access(Engine& engine) : clock_(engine.clock()) {
  const auto log_in_again = [this] {
    token_.reset();
    return prefix_.empty() ? Ok() : CheckLogin();
  };
  const auto load_files = [this] { return prefix_.empty() ? Ok() : LoadTlsFiles(); };
  Settings& settings = engine.settings();
  // It counts as secret because a URL that is refused may hold a password.
  settings.Add({"cluster-etcd", UrlsValue(urls_),
                "The client URLs of the etcd that coordinates the cluster.",
                kFixed | kManyWords | kAddsUp | kSecret});
  settings.Add({"cluster-etcd-user", TextValue(user_), "The user as which a node logs in to etcd.",
                kSecret, log_in_again});
  settings.Add({"cluster-etcd-password", TextValue(password_), "That user's password.", kSecret,
                log_in_again});
  settings.Add({"cluster-etcd-ca-cert-file", TextValue(authority_file_),
                "The authorities that sign etcd's certificates; empty means this host's.", 0,
                load_files});
  settings.Add({"cluster-etcd-cert-file", TextValue(identity_.certificate_file),
                "The certificate that a node shows to etcd, if etcd asks for one.", 0, load_files});
  settings.Add({"cluster-etcd-key-file", TextValue(identity_.key_file),
                "That certificate's private key.", 0, load_files});
  settings.Add({"cluster-etcd-key-file-pass", TextValue(identity_.key_password),
                "The password of that key, if it is encrypted.", kSecret, load_files});
}

Status Access::Start(std::string prefix) {
  if (urls_.empty()) {
    return Error("cluster-enabled needs cluster-etcd, such as http://127.0.0.1:2379");
  }
  KB_TRY(CheckLogin());
  KB_TRY(LoadTlsFiles());
  prefix_ = std::move(prefix);
  return Ok();
}

Status Access::CheckLogin() const {
  if (has_user() || password_.empty()) return Ok();
  return Error("cluster-etcd-password needs cluster-etcd-user");
}

bool Access::has_tls_files() const {
  return !authority_file_.empty() || !identity_.certificate_file.empty() ||
         !identity_.key_file.empty();
}

Status Access::LoadTlsFiles() {
  if (!urls_[0].tls) {
    return has_tls_files() ? Error("certificates for etcd need https URLs in cluster-etcd") : Ok();
  }
  tls_loaded_at_ = now();
  KB_TRY(tls_, MakeServiceContext("cluster-etcd-", authority_file_, identity_));
  return Ok();
}

void Access::Leave(size_t member) {
  if (member == member_) member_ = (member_ + 1) % urls_.size();
}

Dial::Target Access::TargetOf(size_t member, int64_t timeout_micros) {
  // Certificates may have been renewed in place. While the files are unfit, the old ones serve.
  constexpr int64_t kFilesFreshFor = 5 * kMicrosPerSecond;
  if (has_tls_files() && now() - tls_loaded_at_ >= kFilesFreshFor) {
    static_cast<void>(LoadTlsFiles());
  }
  const Url& to = urls_[member];
  return {to.host, to.port, to.tls, timeout_micros, tls_};
}

void Access::NoteLease(int64_t seconds) {
  patience_ = std::clamp<int64_t>(seconds, 3, 15) * kMicrosPerSecond / 3;
}

void Access::DropToken(std::string_view refused) {
  if (token_ == refused) token_.reset();
}

void Access::NoteFailure(Purpose purpose, size_t member, std::string_view cause) {
  constexpr size_t kMostLoggedCauses = 2 * kMaxUrls;
  failing_.set(static_cast<size_t>(purpose));
  ++failures_;
  last_error_ = fmt::format("{}: {}", urls_[member].Format(), cause);
  if (logged_causes_.size() < kMostLoggedCauses && logged_causes_.insert(last_error_).second) {
    Log(LogLevel::kWarning, "Cannot use etcd at {}", last_error_);
  }
}

void Access::NoteSuccess(Purpose purpose) {
  failing_.reset(static_cast<size_t>(purpose));
  if (failing_.any() || (reached_ && logged_causes_.empty())) return;
  Log(LogLevel::kNotice, "Using etcd at {}{}", urls_[member_].Format(), reached_ ? " again" : "");
  reached_ = true;
  logged_causes_.clear();
}

void Access::NoteRefusal(std::string_view cause) {
  if (last_error_ == cause) return;
  last_error_ = cause;
  Log(LogLevel::kWarning, "etcd refused a request: {}", cause);
}

void Access::WriteInfo(InfoWriter& out) const {
  const std::string_view unless_failing = reached_ ? "up" : "connecting";
  out.Field("cluster_etcd_status", failing_.any() ? "down" : unless_failing);
  out.Field("cluster_etcd_url", urls_[member_].Format());
  out.Field("cluster_etcd_failures", failures_);
  out.Field("cluster_etcd_last_error", last_error_);
}

}  // namespace keybell::cluster::etcd
