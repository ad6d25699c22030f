#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "engine/job.h"
#include "net/tls/context.h"
#include "net/tls/session.h"

namespace keybell {

class Engine;
class Settings;

// The TLS settings, and the certificates that they name. These are read only while something needs
// them, and are replaced all at once or not at all.
class Tls {
 public:
  explicit Tls(Engine& engine);

  // `needs` says whether a feature's settings, as they are now, ask for TLS.
  void AddUser(std::function<bool()> needs) { users_.push_back(std::move(needs)); }
  // Reads the files, if they are needed. From then on it follows changes of the settings.
  Status Start();
  // Call when a user may have come to need it.
  Status Prepare() { return Apply(false); }

  // Only for a user, once prepared.
  std::unique_ptr<TlsSession> Accept(int fd) const;
  Result<std::unique_ptr<TlsSession>> Connect(int fd, const std::string& host) const;

  // The setting `tls-replication`.
  bool for_replication() const { return for_replication_; }
  // The setting `tls-cluster`. It needs no certificates until the cluster adds a user.
  bool for_cluster() const { return for_cluster_; }
  // Whether the common name in a client's certificate is the user that it logs in as.
  bool names_users() const { return user_field_ != 0; }

 private:
  void AddSettings(Settings& settings);
  bool IsNeeded() const;
  Status Apply(bool changed);
  Status Load();
  std::string FileVersions() const;
  Wake WatchFiles(int64_t now);

  TlsOptions options_;
  bool for_replication_ = false;
  bool for_cluster_ = false;
  int user_field_ = 0;
  int64_t watch_seconds_ = 0;

  std::vector<std::function<bool()>> users_;
  TlsContext server_;
  TlsContext client_;
  std::string loaded_versions_;
  int64_t watched_at_ = 0;
  bool started_ = false;
  bool outdated_ = true;
};

}  // namespace keybell
