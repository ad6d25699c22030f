#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "http/event_stream.h"

namespace keybell::http {

enum class Code : uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kRequestTimeout = 408,
  kHeadTooLarge = 431,
  kUnavailable = 503,
};

struct Response {
  // One line of plain text.
  static Response Text(Code code, std::string_view line);

  // The status line and the headers.
  std::string Head(bool keep_alive, bool chunked, int64_t unix_seconds) const;

  Code code = Code::kOk;
  std::string_view type;
  std::string body;
  // In place of a body. The stream ends once `still_allowed` says no.
  std::unique_ptr<EventStream> events;
  std::function<bool()> still_allowed;
};

}  // namespace keybell::http
