#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "resp/input_buffer.h"

struct bio_method_st;
struct ssl_ctx_st;
struct ssl_st;

namespace keybell {

// TLS on one socket, which must outlive it. OpenSSL reads and writes memory only, so that one
// system call moves many records. An idle session holds no buffers. ByteStream has the contracts.
class TlsSession {
 public:
  // With a `server_name` it is the client.
  TlsSession(ssl_ctx_st& context, int fd, const std::optional<std::string>& server_name);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;
  // Says goodbye, if the socket takes that at once.
  ~TlsSession();

  // Before the handshake: makes it fail unless the peer's certificate is for this name or address.
  Status RequireHost(const std::string& host);
  // True once it is complete.
  Result<bool> Handshake();
  Result<size_t> Read(std::span<char> room);
  Result<size_t> Write(std::span<const std::string_view> pieces);

  // Whether Read has something to report that the socket will not signal.
  bool has_input() const;
  bool has_unsent() const { return !unsent_.empty(); }
  // From the peer's verified certificate, if that has exactly one.
  std::optional<std::string> PeerCommonName() const;

 private:
  static const bio_method_st* Buffers();

  Status Receive(size_t most);
  Status Flush();
  // Why an OpenSSL call did not succeed, unless it only wants more input.
  Status Explain(int result);
  // Fills `room` from what has been received, as far as that goes, and returns how far.
  size_t Decrypt(std::span<char> room);
  // Takes from `pieces`, less the first `skip` bytes, as much as is worth one send.
  Status Encrypt(std::span<const std::string_view> pieces, size_t skip);
  Status EncryptRecords(std::string_view bytes);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  int fd_;
  InputBuffer received_;
  InputBuffer unsent_;
  // Bytes that are encrypted already, and that Write has not yet reported as taken.
  size_t unreported_ = 0;
  Status end_of_input_;
  bool broken_ = false;
};

}  // namespace keybell
