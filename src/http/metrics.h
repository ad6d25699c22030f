#pragma once

#include <span>
#include <string>

#include "http/backend.h"
#include "http/feed_figures.h"

namespace keybell::http {

// In Prometheus's text format.
std::string RenderMetrics(const Backend& backend, std::span<const FeedFigures> feeds);

}  // namespace keybell::http
