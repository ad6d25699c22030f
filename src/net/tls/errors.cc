#include "net/tls/errors.h"

#include <openssl/err.h>

#include <cstring>

namespace keybell {

std::string TakeTlsError() {
  const auto code = ERR_peek_error();
  ERR_clear_error();
  const char* reason =
      ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
  return reason == nullptr ? "unknown TLS error" : reason;
}

}  // namespace keybell
