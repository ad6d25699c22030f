// Beast is slow to compile, so it stays in this file.
#include "cluster/etcd/response_reader.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <utility>

namespace keybell::cluster::etcd {

namespace beast = boost::beast::http;

struct ResponseReader::Parser : beast::response_parser<beast::string_body> {};

ResponseReader::ResponseReader() : parser_(std::make_unique<Parser>()) {
  parser_->header_limit(kMaxHead);
}

ResponseReader::~ResponseReader() = default;

Status ResponseReader::Feed(std::string_view bytes) {
  std::string& body = parser_->get().body();
  body.erase(0, taken_);
  searched_ -= std::exchange(taken_, 0);
  unparsed_ += bytes;
  // By doubling, an answer that never ends would take three times the limit.
  if (body.size() > kMaxBody / 8) body.reserve(kMaxBody + kMaxBody / 8);

  std::string_view rest = unparsed_;
  boost::beast::error_code error;
  while (!rest.empty() && !error && !complete()) {
    parser_->body_limit(kMaxBody);  // it counts down, which would end a long stream
    rest.remove_prefix(parser_->put(boost::asio::const_buffer(rest.data(), rest.size()), error));
  }
  unparsed_.erase(0, unparsed_.size() - rest.size());

  if (error == beast::error::body_limit || body.size() > kMaxBody) {
    return Error("its answer is larger than {} MB", kMaxBody / kMiB);
  }
  if (error && error != beast::error::need_more) {
    return Error("its answer is not HTTP ({})", error.message());
  }
  if (complete() && !unparsed_.empty()) return Error("it sent more than its answer");
  return unparsed_.size() > kMaxHead ? Error("its answer has too long a header") : Ok();
}

bool ResponseReader::EndInput() {
  if (!complete() && parser_->is_header_done() && parser_->need_eof()) {
    boost::beast::error_code error;
    parser_->put_eof(error);
  }
  return complete();
}

bool ResponseReader::complete() const { return parser_->is_done(); }

int ResponseReader::status() const { return static_cast<int>(parser_->get().result_int()); }

bool ResponseReader::keeps_connection() const { return parser_->keep_alive(); }

const std::string& ResponseReader::body() const { return parser_->get().body(); }

std::optional<std::string> ResponseReader::TakeLine() {
  const size_t end = body().find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = body().size();
    return std::nullopt;
  }
  std::string line = body().substr(taken_, end - taken_);
  taken_ = searched_ = end + 1;
  return line;
}

}  // namespace keybell::cluster::etcd
