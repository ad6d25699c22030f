#include "net/tls/session.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/check.h"
#include "net/sockets.h"
#include "net/tls/errors.h"

namespace keybell {
namespace {

constexpr size_t kRecord = SSL3_RT_MAX_PLAIN_LENGTH;
// With their overhead these fit in 128 kB, which stays in the cache from cipher to kernel.
constexpr size_t kBytesPerSend = 7 * kRecord;
constexpr size_t kSendBuffer = 128 * kKiB;
constexpr size_t kLargestReceive = 128 * kKiB;
// Encrypting or decrypting more in one go would keep other clients waiting.
constexpr size_t kBytesPerCall = kMiB;

// Sessions hold a buffer only while it has bytes, and a large one is slow to allocate. So each
// thread passes one around.
thread_local InputBuffer spare;

char* Reserve(InputBuffer& buffer, size_t size) {
  if (size > kRecord && buffer.memory() == 0) std::swap(buffer, spare);
  return buffer.Reserve(size);
}

void ReleaseIfEmpty(InputBuffer& buffer) {
  if (!buffer.empty()) return;
  if (buffer.memory() > spare.memory()) std::swap(buffer, spare);
  buffer.Clear();
}

}  // namespace

const BIO_METHOD* TlsSession::Buffers() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "buffers");
    KB_CHECK(made != nullptr);
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, size_t size, size_t* written) {
      static_cast<TlsSession*>(BIO_get_data(bio))->unsent_.Append({bytes, size});
      *written = size;
      return 1;
    });
    BIO_meth_set_read_ex(made, [](BIO* bio, char* room, size_t size, size_t* read) {
      InputBuffer& received = static_cast<TlsSession*>(BIO_get_data(bio))->received_;
      *read = received.view().copy(room, size);
      received.Consume(*read);
      BIO_clear_retry_flags(bio);
      if (*read == 0) BIO_set_retry_read(bio);
      return *read == 0 ? 0 : 1;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  return method;
}

TlsSession::TlsSession(SSL_CTX& context, int fd, const std::optional<std::string>& server_name)
    : ssl_(SSL_new(&context), SSL_free), fd_(fd) {
  BIO* bio = BIO_new(Buffers());
  KB_CHECK(ssl_ != nullptr && bio != nullptr);
  BIO_set_data(bio, this);
  SSL_set_bio(ssl_.get(), bio, bio);
  if (!server_name) {
    SSL_set_accept_state(ssl_.get());
    return;
  }
  SSL_set_connect_state(ssl_.get());
  if (!IsIpAddress(*server_name)) SSL_set_tlsext_host_name(ssl_.get(), server_name->c_str());
}

TlsSession::~TlsSession() {
  if (broken_ || !SSL_is_init_finished(ssl_.get())) return;
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
  static_cast<void>(Flush());
}

Status TlsSession::Receive(size_t most) {
  const Result<size_t> size = ReceiveSome(fd_, {Reserve(received_, most), most});
  if (!size.ok()) return Error(size.message());
  received_.Commit(*size);
  return Ok();
}

Status TlsSession::Flush() {
  if (unsent_.empty()) return Ok();
  const std::string_view bytes = unsent_.view();
  KB_TRY(const size_t sent, SendSome(fd_, {&bytes, 1}));
  unsent_.Consume(sent);
  ReleaseIfEmpty(unsent_);
  return Ok();
}

Status TlsSession::Explain(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return Ok();
  if (error == SSL_ERROR_ZERO_RETURN) return Error(kClosedByPeer);
  broken_ = true;
  const std::string cause = TakeTlsError();
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_OK) return Error(cause);
  return Error("{}: {}", cause, X509_verify_cert_error_string(verdict));
}

Status TlsSession::RequireHost(const std::string& host) {
  return SSL_set1_host(ssl_.get(), host.c_str()) == 1 ? Ok() : Error(TakeTlsError());
}

Result<bool> TlsSession::Handshake() {
  if (!SSL_is_init_finished(ssl_.get())) {
    KB_TRY(Receive(kRecord));
    ERR_clear_error();
    const int result = SSL_do_handshake(ssl_.get());
    ReleaseIfEmpty(received_);
    if (Status failure = result == 1 ? Ok() : Explain(result); !failure.ok()) {
      static_cast<void>(Flush());  // the alert tells the peer why
      return failure;
    }
  }
  KB_TRY(Flush());
  return SSL_is_init_finished(ssl_.get()) && unsent_.empty();
}

bool TlsSession::has_input() const {
  return !received_.empty() || SSL_pending(ssl_.get()) > 0 || !end_of_input_.ok();
}

size_t TlsSession::Decrypt(std::span<char> room) {
  size_t size = 0;
  while (size < room.size() && end_of_input_.ok() && has_input()) {
    // Or OpenSSL would free its buffer after each record, and allocate it again.
    const bool more_follow = received_.size() > 2 * kRecord;
    more_follow ? SSL_clear_mode(ssl_.get(), SSL_MODE_RELEASE_BUFFERS)
                : SSL_set_mode(ssl_.get(), SSL_MODE_RELEASE_BUFFERS);
    size_t part = 0;
    if (SSL_read_ex(ssl_.get(), room.data() + size, room.size() - size, &part) != 1) {
      end_of_input_ = Explain(0);
    }
    size += part;
  }
  return size;
}

Result<size_t> TlsSession::Read(std::span<char> room) {
  const size_t unsent_before = unsent_.size();
  size_t size = 0;
  size_t received = 0;
  for (bool more = true; more && size < room.size() && received < kBytesPerCall;) {
    if (!has_input()) {
      // However little is wanted of a record that has begun, none comes before all of it has.
      const size_t least = SSL_has_pending(ssl_.get()) == 1 ? kRecord : 0;
      end_of_input_ = Receive(std::clamp(room.size() - size, least, kLargestReceive));
    }
    more = received_.size() == kLargestReceive;
    received += received_.size();
    size += Decrypt(room.subspan(size));
  }
  ReleaseIfEmpty(received_);
  // A peer can provoke alerts, and leave them unread.
  if (unsent_.size() > unsent_before && Flush().ok() && unsent_.size() > 2 * kSendBuffer) {
    end_of_input_ = Error("the peer does not read its TLS alerts");
  }
  if (size == 0 && !end_of_input_.ok()) return Error(end_of_input_.message());
  return size;
}

Status TlsSession::EncryptRecords(std::string_view bytes) {
  size_t written = 0;
  if (bytes.empty() ||
      (!broken_ && SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &written) == 1)) {
    unreported_ += written;
    return Ok();
  }
  broken_ = true;
  return Error(TakeTlsError());
}

Status TlsSession::Encrypt(std::span<const std::string_view> pieces, size_t skip) {
  // Short pieces, and the ends of long ones, are joined so that all records but the last are full.
  std::array<char, kRecord> joined;
  size_t joined_size = 0;
  size_t left = kBytesPerSend;
  for (const std::string_view& piece : pieces) {
    const size_t skipped = std::min(skip, piece.size());
    skip -= skipped;
    std::string_view rest = piece.substr(skipped, left);
    left -= rest.size();
    if (joined_size > 0) {
      const size_t added = rest.copy(joined.data() + joined_size, kRecord - joined_size);
      rest.remove_prefix(added);
      joined_size += added;
      if (joined_size < kRecord) continue;
      KB_TRY(EncryptRecords({joined.data(), joined_size}));
    }
    const bool is_last = left == 0 || &piece == &pieces.back();
    joined_size = is_last ? 0 : rest.size() % kRecord;
    KB_TRY(EncryptRecords(rest.substr(0, rest.size() - joined_size)));
    rest.copy(joined.data(), joined_size, rest.size() - joined_size);
  }
  return EncryptRecords({joined.data(), joined_size});
}

Result<size_t> TlsSession::Write(std::span<const std::string_view> pieces) {
  size_t offered = 0;
  for (const std::string_view piece : pieces) offered += piece.size();
  size_t taken = 0;
  do {
    if (unreported_ == 0 && unsent_.empty()) {
      if (offered - taken > kRecord) Reserve(unsent_, std::min(offered - taken, kSendBuffer));
      KB_TRY(Encrypt(pieces, taken));
    }
    KB_TRY(Flush());
    if (!unsent_.empty()) break;
    const size_t reported = std::min(unreported_, offered - taken);
    unreported_ -= reported;
    taken += reported;
  } while (taken < offered && taken <= kBytesPerCall);
  return taken;
}

std::optional<std::string> TlsSession::PeerCommonName() const {
  const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
  if (certificate == nullptr || SSL_get_verify_result(ssl_.get()) != X509_V_OK) return {};
  X509_NAME* subject = X509_get_subject_name(certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, index) >= 0) return {};
  unsigned char* text = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  if (size < 0) {
    ERR_clear_error();
    return {};
  }
  std::string name(reinterpret_cast<const char*>(text), size);
  OPENSSL_free(text);
  return name;
}

}  // namespace keybell
