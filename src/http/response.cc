#include "http/response.h"

#include <fmt/core.h>

#include <ctime>

namespace keybell::http {
namespace {

constexpr std::string_view kCommonHeaders =
    "Cache-Control: no-store\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "X-Content-Type-Options: nosniff\r\n";

// The rest of the status line, and any header that goes with it.
std::string_view Particulars(Code code) {
  switch (code) {
    case Code::kOk:
      return "OK";
    case Code::kBadRequest:
      return "Bad Request";
    case Code::kUnauthorized:
      return "Unauthorized\r\nWWW-Authenticate: Basic realm=\"Keybell\", charset=\"UTF-8\"";
    case Code::kForbidden:
      return "Forbidden";
    case Code::kNotFound:
      return "Not Found";
    case Code::kMethodNotAllowed:
      return "Method Not Allowed\r\nAllow: GET, HEAD";
    case Code::kRequestTimeout:
      return "Request Timeout";
    case Code::kHeadTooLarge:
      return "Request Header Fields Too Large";
    case Code::kUnavailable:
      return "Service Unavailable\r\nRetry-After: 1";
  }
  return {};
}

std::string DateOf(time_t unix_seconds) {
  tm parts{};
  char text[32];
  gmtime_r(&unix_seconds, &parts);
  return {text, strftime(text, sizeof(text), "%a, %d %b %Y %T GMT", &parts)};
}

}  // namespace

Response Response::Text(Code code, std::string_view line) {
  return {code, "text/plain; charset=utf-8", fmt::format("{}\n", line)};
}

std::string Response::Head(bool keep_alive, bool chunked, int64_t unix_seconds) const {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\nDate: {}\r\nContent-Type: {}\r\n{}", static_cast<int>(code),
                  Particulars(code), DateOf(unix_seconds), type, kCommonHeaders);
  if (!keep_alive) head += "Connection: close\r\n";
  if (chunked) head += "Transfer-Encoding: chunked\r\n";
  // nginx would otherwise collect events before it passes them on.
  head += events ? "X-Accel-Buffering: no\r\n" : fmt::format("Content-Length: {}\r\n", body_size());
  return head + "\r\n";
}

}  // namespace keybell::http
