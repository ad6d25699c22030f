#include "net/tls/tls.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "base/log.h"
#include "engine/engine.h"

namespace keybell {
namespace {

// In the order of TlsOptions::ClientCertificates.
constexpr std::string_view kClientCertificates[] = {"no", "yes", "optional"};
constexpr std::string_view kUserFields[] = {"off", "CN"};

}  // namespace

Tls::Tls(Engine& engine) {
  AddSettings(engine.settings());
  AddUser([this] { return for_replication_; });
  engine.AddJob([this](const TimeSlice& slice) { return WatchFiles(slice.start()); });
}

void Tls::AddSettings(Settings& settings) {
  const auto add = [&](std::string_view name, SettingValue value, std::string_view summary,
                       uint8_t flags = 0) {
    settings.Add({name, std::move(value), summary, flags, [this] { return Apply(true); }});
  };
  add("tls-cert-file", TextValue(options_.server.certificate_file),
      "The server's certificate and its chain, in PEM. Setting it again reloads all TLS files.");
  add("tls-key-file", TextValue(options_.server.key_file), "The certificate's key, in PEM.");
  add("tls-key-file-pass", TextValue(options_.server.key_password),
      "The password of tls-key-file, if that is encrypted.", kSecret);
  add("tls-client-cert-file", TextValue(options_.client.certificate_file),
      "The certificate to show to other servers; empty is tls-cert-file.");
  add("tls-client-key-file", TextValue(options_.client.key_file),
      "The key of tls-client-cert-file.");
  add("tls-client-key-file-pass", TextValue(options_.client.key_password),
      "The password of tls-client-key-file, if that is encrypted.", kSecret);
  add("tls-ca-cert-file", TextValue(options_.authority_file),
      "The authorities whose certificates are trusted, in PEM.");
  add("tls-ca-cert-dir", TextValue(options_.authority_folder),
      "A folder of trusted authorities, as 'openssl rehash' leaves it.");
  add("tls-auth-clients", ChoiceValue(options_.client_certificates, kClientCertificates),
      "Whether clients need a trusted certificate: yes, no, or optional to check only one that "
      "is shown.");
  add("tls-protocols", TextValue(options_.protocols),
      "The versions to allow; empty is \"TLSv1.2 TLSv1.3\".");
  add("tls-ciphers", TextValue(options_.ciphers), "OpenSSL's cipher list for TLS 1.2.");
  add("tls-ciphersuites", TextValue(options_.cipher_suites), "The cipher suites for TLS 1.3.");
  add("tls-prefer-server-ciphers", YesNoValue(options_.prefer_server_ciphers),
      "Choose a cipher by the server's order, not the client's.");
  add("tls-dh-params-file", TextValue(options_.dh_parameters_file),
      "Diffie-Hellman parameters, in PEM; empty is OpenSSL's own.");
  add("tls-session-caching", YesNoValue(options_.session_caching),
      "Let clients resume a session, which shortens the handshake.");
  add("tls-session-cache-size", IntegerValue(options_.session_cache_size, 0, INT32_MAX),
      "The most sessions that are kept; 0 is no limit.");
  add("tls-session-cache-timeout", IntegerValue(options_.session_cache_seconds, 0, INT32_MAX),
      "Seconds for which a session can be resumed.");
  add("tls-replication", YesNoValue(for_replication_), "Connect to the primary with TLS.");
  add("tls-cluster", YesNoValue(for_cluster_), "Connect to the cluster's other nodes with TLS.");
  settings.Add({"tls-auth-clients-user", ChoiceValue(user_field_, kUserFields),
                "With CN, a client is logged in as the user that its certificate names."});
  settings.Add({"tls-auto-reload-interval", IntegerValue(watch_seconds_, 0, INT32_MAX),
                "Seconds between looks at whether the TLS files have changed; 0 is never."});
}

bool Tls::IsNeeded() const {
  return std::ranges::any_of(users_, [](const auto& needs) { return needs(); });
}

Status Tls::Start() {
  started_ = true;
  return IsNeeded() ? Load() : Ok();
}

Status Tls::Apply(bool changed) {
  if (!started_ || !IsNeeded()) {
    outdated_ = true;
    return Ok();
  }
  if (!changed && !outdated_) return Ok();
  const Status loaded = Load();
  if (loaded.ok()) return Ok();
  Log(LogLevel::kWarning, "Cannot change the TLS settings: {}", loaded.message());
  return Error("Unable to update TLS configuration. Check server logs.");
}

Status Tls::Load() {
  std::string versions = FileVersions();
  KB_TRY(TlsContext server, MakeServerContext(options_));
  KB_TRY(TlsContext client, MakeClientContext(options_));
  if (options_.authority_file.empty() && options_.authority_folder.empty()) {
    if (for_replication_) return Error("tls-replication needs tls-ca-cert-file or tls-ca-cert-dir");
    if (options_.client_certificates != TlsOptions::kIgnored) {
      return Error(
          "checking clients' certificates needs tls-ca-cert-file or tls-ca-cert-dir; set one, or "
          "'tls-auth-clients no'");
    }
  }
  server_ = std::move(server);
  client_ = std::move(client);
  loaded_versions_ = std::move(versions);
  outdated_ = false;
  return Ok();
}

std::string Tls::FileVersions() const {
  std::set<std::string> paths = {options_.server.certificate_file, options_.server.key_file,
                                 options_.client.certificate_file, options_.client.key_file,
                                 options_.authority_file,          options_.authority_folder,
                                 options_.dh_parameters_file};
  std::error_code error;
  for (std::filesystem::directory_iterator at(options_.authority_folder, error), end; at != end;
       at.increment(error)) {
    paths.insert(at->path());
  }
  std::string versions;
  for (const std::string& path : paths) {
    struct stat file{};
    if (stat(path.c_str(), &file) != 0) continue;
    versions += fmt::format("{} {} {}.{};", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                            file.st_ctim.tv_nsec);
  }
  return versions;
}

Wake Tls::WatchFiles(int64_t now) {
  if (watch_seconds_ == 0 || !started_ || !IsNeeded()) return {};
  const int64_t interval = watch_seconds_ * kMicrosPerSecond;
  if (now - watched_at_ >= interval) {
    watched_at_ = now;
    if (FileVersions() != loaded_versions_) {
      if (const Status loaded = Load(); loaded.ok()) {
        Log(LogLevel::kNotice, "Reloaded the TLS files, which had changed");
      } else {
        Log(LogLevel::kWarning, "Keeping the TLS certificates in use: {}", loaded.message());
      }
    }
  }
  return {.steady = watched_at_ + interval};
}

std::unique_ptr<TlsSession> Tls::Accept(int fd) const {
  return std::make_unique<TlsSession>(*server_, fd, std::nullopt);
}

Result<std::unique_ptr<TlsSession>> Tls::Connect(int fd, const std::string& host) const {
  if (!client_) return Error("TLS is not set up");
  return std::make_unique<TlsSession>(*client_, fd, host);
}

}  // namespace keybell
