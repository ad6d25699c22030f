#pragma once

#include <span>
#include <string_view>

namespace keybell::http {

// A metric that is read off INFO. It is a counter if its name ends in _total, and else a gauge.
struct InfoMetric {
  std::string_view name;
  // A field. With "prefix*part", that part of each field that starts so; the rest of the field's
  // name is then the value of `label`. With "field=word", whether it has that value.
  std::string_view source;
  std::string_view help;
  std::string_view label = {};
  double per_unit = 1;
};

std::span<const InfoMetric> InfoMetrics();

}  // namespace keybell::http
