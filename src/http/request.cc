// Beast is slow to compile, so it stays in this file.
#include "http/request.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <cstdint>

namespace keybell::http {

ParsedRequest ParseRequest(std::string_view input) {
  namespace beast = boost::beast::http;
  using enum ParsedRequest::Outcome;

  beast::request_parser<beast::empty_body> parser;
  parser.header_limit(2 * Request::kMaxSize);
  parser.body_limit(UINT64_MAX);
  input = input.substr(0, Request::kMaxSize);
  boost::beast::error_code error;
  const size_t size = parser.put(boost::asio::const_buffer(input.data(), input.size()), error);
  if (error == beast::error::need_more) {
    return {input.size() == Request::kMaxSize ? kTooLarge : kIncomplete};
  }
  if (error) return {kMalformed};

  const auto& head = parser.get();
  const bool old_version = head.version() == 10;
  const size_t hosts = head.count("Host");
  if (hosts > 1 || (hosts == 0 && !old_version)) return {kMalformed};
  return {kComplete,
          {.size = size,
           .method = head.method_string(),
           .target = head.target(),
           .old_version = old_version,
           .keep_alive = head.keep_alive() && !old_version,
           .has_body = !parser.is_done() || head.count("Transfer-Encoding") > 0,
           .host = head["Host"],
           .authorization = head["Authorization"],
           .last_event_id = head["Last-Event-ID"],
           .origin = head["Origin"],
           .fetch_site = head["Sec-Fetch-Site"],
           .fetch_destination = head["Sec-Fetch-Dest"]}};
}

}  // namespace keybell::http
