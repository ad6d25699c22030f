#pragma once

#include <span>
#include <string>

#include "http/backend.h"
#include "http/feed_figures.h"

namespace keybell::http {

// The JSON that the console's page asks for each second.
std::string RenderConsoleFigures(const Backend& backend, std::span<const FeedFigures> feeds);

}  // namespace keybell::http
