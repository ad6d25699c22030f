#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace keybell::http {

// What is used of a request's head. A header that is absent is empty.
struct Request {
  static constexpr size_t kMaxSize = 16 * kKiB;

  size_t size = 0;
  std::string method;
  std::string target;
  bool old_version = false;  // HTTP/1.0
  bool keep_alive = false;
  bool has_body = false;

  std::string host;
  std::string authorization;
  std::string last_event_id;
  std::string origin;
  std::string fetch_site;
  std::string fetch_destination;
};

struct ParsedRequest {
  enum class Outcome { kComplete, kIncomplete, kTooLarge, kMalformed };

  Outcome outcome;
  Request request = {};
};

// Reads the head that `input` starts with.
ParsedRequest ParseRequest(std::string_view input);

}  // namespace keybell::http
