#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "http/exposition.h"
#include "http/feed_figures.h"
#include "http/response.h"

namespace keybell::http {

// The metrics of feeds and their groups as they were at one moment. They can be many megabytes.
class FeedMetrics final : public LongBody {
 public:
  FeedMetrics(std::span<const FeedFigures> all, int64_t now);

  size_t left() const override { return left_; }
  std::string_view Next() override;

 private:
  SampleTable feeds_;
  SampleTable groups_;
  std::string ending_;
  Exposition piece_;
  size_t left_ = 0;
};

}  // namespace keybell::http
