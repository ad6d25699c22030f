#pragma once

#include <span>

#include "http/backend.h"
#include "http/feed_figures.h"
#include "http/response.h"

namespace keybell::http {

// In Prometheus's text format.
Response RenderMetrics(const Backend& backend, std::span<const FeedFigures> feeds);

}  // namespace keybell::http
