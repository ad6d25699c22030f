#pragma once

#include <cstddef>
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

// Text that is too long to be made in one turn of the loop.
class LongBody {
 public:
  virtual ~LongBody() = default;

  // The bytes that are still to come.
  virtual size_t left() const = 0;
  // Some of them, valid until the next call. There must be some.
  virtual std::string_view Next() = 0;
};

struct Response {
  // One line of plain text.
  static Response Text(Code code, std::string_view line);

  // The status line and the headers.
  std::string Head(bool keep_alive, bool chunked, int64_t unix_seconds) const;
  size_t body_size() const { return body.size() + (rest ? rest->left() : 0); }

  Code code = Code::kOk;
  std::string_view type;
  std::string body;
  // In place of a body. The stream ends once `still_allowed` says no.
  std::unique_ptr<EventStream> events;
  std::function<bool()> still_allowed;
  // Follows `body`.
  std::unique_ptr<LongBody> rest;
};

}  // namespace keybell::http
