#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/result.h"

struct ssl_ctx_st;

namespace keybell {

struct TlsOptions {
  struct Identity {
    std::string certificate_file;
    std::string key_file;
    std::string key_password;
  };
  enum ClientCertificates : uint8_t { kIgnored, kRequired, kOptional };

  Identity server;
  Identity client;  // the server's stands in if it has no certificate
  std::string authority_file;
  std::string authority_folder;
  int client_certificates = kRequired;
  std::string protocols;
  std::string ciphers;
  std::string cipher_suites;
  std::string dh_parameters_file;
  bool prefer_server_ciphers = false;
  bool session_caching = true;
  int64_t session_cache_size = 20480;
  int64_t session_cache_seconds = 300;
};

// Sessions keep their context alive.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

// These read the files. An error names the setting, its file and the cause.
Result<TlsContext> MakeServerContext(const TlsOptions& options);
Result<TlsContext> MakeClientContext(const TlsOptions& options);
// For a client of another service, whose settings' names start with `prefix`. It may have no
// identity. Without a file of authorities it trusts this host's.
Result<TlsContext> MakeServiceContext(const std::string& prefix, const std::string& authority_file,
                                      const TlsOptions::Identity& identity);

// Keeps OpenSSL's memory out of what `maxmemory` limits. Call it before any use of OpenSSL.
void SetTlsMemoryAside();

}  // namespace keybell
