#pragma once

#include <string_view>

#include "http/access.h"
#include "http/backend.h"
#include "http/request.h"
#include "http/response.h"
#include "http/tails.h"

namespace keybell::http {

// Answers requests, between commands.
class Routes {
 public:
  explicit Routes(const Backend& backend);

  Response Answer(const Request& request, const Visitor& visitor);

 private:
  struct Visit;

  Response Route(const Visit& visit);
  Response Figures(const Visit& visit) const;
  Response OfFeed(const Visit& visit, std::string_view name, const Glob* tail_pattern);
  Response Tail(const Visit& visit);

  const Backend& backend_;
  Access access_;
  Tails tails_;
};

}  // namespace keybell::http
