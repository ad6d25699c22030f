#include "net/tls/context.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/check.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/tls/errors.h"

namespace keybell {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

// A setting that names a file.
struct Source {
  Status Refuse(std::string_view cause) const {
    ERR_clear_error();
    return Error("{} {}: {}", setting, Quote(path), cause);
  }
  Status RefuseAs(std::string_view expected) const {
    return Refuse(fmt::format("cannot use it as {} ({})", expected, TakeTlsError()));
  }

  // Opening a pipe or a terminal could stop the server for good.
  Status Expect(mode_t type) const {
    if (path.empty()) return Error("TLS needs {}", setting);
    struct stat file{};
    if (stat(path.c_str(), &file) != 0) return Refuse(std::strerror(errno));
    if ((file.st_mode & S_IFMT) == type) return Ok();
    return Refuse(type == S_IFDIR ? "it is not a folder" : "it is not a file");
  }
  Result<Bio> Open() const {
    KB_TRY(Expect(S_IFREG));
    Bio file(BIO_new_file(path.c_str(), "r"), BIO_free);
    if (!file) return Refuse(TakeTlsError());
    return file;
  }

  std::string setting;
  const std::string& path;
};

// Without a callback, OpenSSL would ask at the terminal.
struct Password {
  static int Give(char* room, int size, int, void* data) {
    if (data == nullptr) return -1;
    auto& password = *static_cast<Password*>(data);
    password.wanted = true;
    return static_cast<int>(password.text.copy(room, size));
  }

  std::string_view text;
  bool wanted = false;
};

// `prefix` starts the names of the identity's settings.
Status UseIdentity(SSL_CTX* context, const TlsOptions::Identity& identity,
                   const std::string& prefix) {
  const Source chain{prefix + "cert-file", identity.certificate_file};
  KB_TRY(chain.Open().status());
  if (SSL_CTX_use_certificate_chain_file(context, chain.path.c_str()) != 1) {
    return chain.RefuseAs("a PEM certificate");
  }
  const X509* certificate = SSL_CTX_get0_certificate(context);
  if (X509_cmp_current_time(X509_get0_notAfter(certificate)) < 0) {
    Log(LogLevel::kWarning, "{}", chain.Refuse("the certificate has expired").message());
  }

  const Source source{prefix + "key-file", identity.key_file};
  KB_TRY(const Bio file, source.Open());
  Password password{identity.key_password};
  const Key key(PEM_read_bio_PrivateKey(file.get(), nullptr, Password::Give, &password),
                EVP_PKEY_free);
  if (!key && password.wanted) {
    return source.Refuse(fmt::format("the key is encrypted, and {}-pass is {}", source.setting,
                                     password.text.empty() ? "not set" : "wrong"));
  }
  if (!key) return source.RefuseAs("a PEM private key");
  if (X509_check_private_key(certificate, key.get()) != 1) {
    return source.Refuse(fmt::format("it is not the key of {}", Quote(chain.path)));
  }
  return SSL_CTX_use_PrivateKey(context, key.get()) == 1 ? Ok() : source.RefuseAs("a key");
}

Status UseAuthorityFile(SSL_CTX* context, const Source& file) {
  if (file.path.empty()) return Ok();
  KB_TRY(file.Open().status());
  if (SSL_CTX_load_verify_file(context, file.path.c_str()) == 1) return Ok();
  return file.RefuseAs("PEM certificates");
}

Status UseAuthorities(SSL_CTX* context, const TlsOptions& options) {
  KB_TRY(UseAuthorityFile(context, {"tls-ca-cert-file", options.authority_file}));
  if (const Source folder{"tls-ca-cert-dir", options.authority_folder}; !folder.path.empty()) {
    KB_TRY(folder.Expect(S_IFDIR));
    if (SSL_CTX_load_verify_dir(context, folder.path.c_str()) != 1) {
      return folder.RefuseAs("a folder of certificates");
    }
  }
  return Ok();
}

Status UseProtocols(SSL_CTX* context, const std::string& setting) {
  struct Protocol {
    std::string_view name;
    uint64_t off;
  };
  static constexpr Protocol kProtocols[] = {{"tlsv1", SSL_OP_NO_TLSv1},
                                            {"tlsv1.1", SSL_OP_NO_TLSv1_1},
                                            {"tlsv1.2", SSL_OP_NO_TLSv1_2},
                                            {"tlsv1.3", SSL_OP_NO_TLSv1_3}};
  auto names = SplitWords(ToLower(setting)).value_or(std::vector{setting});
  if (names.empty()) names = {"tlsv1.2", "tlsv1.3"};
  for (const auto& [name, off] : kProtocols) {
    if (std::erase(names, name) == 0) SSL_CTX_set_options(context, off);
  }
  if (names.empty()) return Ok();
  return Error("tls-protocols: {} is none of TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3", Quote(names[0]));
}

Status UseCiphers(SSL_CTX* context, const TlsOptions& options) {
  if (!options.ciphers.empty() && SSL_CTX_set_cipher_list(context, options.ciphers.c_str()) != 1) {
    return Error("tls-ciphers {}: {}", Quote(options.ciphers), TakeTlsError());
  }
  if (!options.cipher_suites.empty() &&
      SSL_CTX_set_ciphersuites(context, options.cipher_suites.c_str()) != 1) {
    return Error("tls-ciphersuites {}: {}", Quote(options.cipher_suites), TakeTlsError());
  }
  return Ok();
}

Status UseDhParameters(SSL_CTX* context, const std::string& path) {
  SSL_CTX_set_dh_auto(context, path.empty() ? 1 : 0);
  if (path.empty()) return Ok();
  const Source source{"tls-dh-params-file", path};
  KB_TRY(const Bio file, source.Open());
  EVP_PKEY* parameters = PEM_read_bio_Parameters(file.get(), nullptr);
  if (parameters != nullptr && EVP_PKEY_is_a(parameters, "DH") == 1 &&
      SSL_CTX_set0_tmp_dh_pkey(context, parameters) == 1) {
    return Ok();
  }
  EVP_PKEY_free(parameters);
  return source.RefuseAs("PEM Diffie-Hellman parameters");
}

void UseSessionCache(SSL_CTX* context, const TlsOptions& options) {
  static constexpr unsigned char kName[] = "keybell";
  SSL_CTX_set_session_id_context(context, kName, sizeof(kName));
  SSL_CTX_sess_set_cache_size(context, options.session_cache_size);
  SSL_CTX_set_timeout(context, options.session_cache_seconds);
  if (options.session_caching) return;
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
}

Result<TlsContext> MakeBareContext(const TlsOptions& options) {
  TlsContext context(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (!context) return Error("cannot set up TLS: {}", TakeTlsError());
  SSL_CTX_set_options(context.get(), SSL_OP_NO_SSLv3 | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_default_passwd_cb(context.get(), Password::Give);
  KB_TRY(UseProtocols(context.get(), options.protocols));
  // First, since the list can set the security level that keys are held to.
  KB_TRY(UseCiphers(context.get(), options));
  return context;
}

Result<TlsContext> MakeContext(const TlsOptions& options, bool with_client_identity) {
  KB_TRY(TlsContext context, MakeBareContext(options));
  KB_TRY(with_client_identity ? UseIdentity(context.get(), options.client, "tls-client-")
                              : UseIdentity(context.get(), options.server, "tls-"));
  KB_TRY(UseAuthorities(context.get(), options));
  return context;
}

}  // namespace

Result<TlsContext> MakeServerContext(const TlsOptions& options) {
  KB_TRY(TlsContext context, MakeContext(options, false));
  KB_TRY(UseDhParameters(context.get(), options.dh_parameters_file));
  UseSessionCache(context.get(), options);
  if (options.prefer_server_ciphers) {
    SSL_CTX_set_options(context.get(), SSL_OP_CIPHER_SERVER_PREFERENCE);
  }
  // In the order of TlsOptions::ClientCertificates.
  static constexpr int kModes[] = {
      SSL_VERIFY_NONE, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, SSL_VERIFY_PEER};
  SSL_CTX_set_verify(context.get(), kModes[options.client_certificates], nullptr);
  return context;
}

Result<TlsContext> MakeClientContext(const TlsOptions& options) {
  KB_TRY(TlsContext context, MakeContext(options, !options.client.certificate_file.empty()));
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

Result<TlsContext> MakeServiceContext(const std::string& prefix, const std::string& authority_file,
                                      const TlsOptions::Identity& identity) {
  KB_TRY(TlsContext context, MakeBareContext({}));
  if (!identity.certificate_file.empty() || !identity.key_file.empty()) {
    KB_TRY(UseIdentity(context.get(), identity, prefix));
  }
  KB_TRY(UseAuthorityFile(context.get(), {prefix + "ca-cert-file", authority_file}));
  if (authority_file.empty()) SSL_CTX_set_default_verify_paths(context.get());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

void SetTlsMemoryAside() {
  static constexpr auto kReallocate = [](void* block, size_t size, const char*, int) -> void* {
    const auto before = static_cast<int64_t>(AllocatedSize(block));
    void* moved = nullptr;
    if (size == 0) {
      Free(block);
    } else {
      moved = Reallocate(block, size);
    }
    SetAside(static_cast<int64_t>(AllocatedSize(moved)) - before);
    return moved;
  };
  KB_CHECK(CRYPTO_set_mem_functions([](size_t size, const char* file,
                                       int line) { return kReallocate(nullptr, size, file, line); },
                                    kReallocate,
                                    [](void* block, const char* file, int line) {
                                      kReallocate(block, 0, file, line);
                                    }) == 1);
}

}  // namespace keybell
