#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/call.h"
#include "types/geo_area.h"

namespace keybell {

// The arguments of GEOSEARCH and of the GEORADIUS commands.
struct SearchRequest {
  enum class Syntax : uint8_t { kRadius, kRadiusByMember, kSearch };
  struct Form {
    size_t source_index() const { return syntax == Syntax::kSearch && may_store ? 2 : 1; }

    Syntax syntax;
    bool may_store;
  };

  // `set` is what the source key holds, since a member can be the center.
  static Result<SearchRequest> Read(const Call& call, Form form,
                                    const std::optional<const SortedSet>& set);

  GeoArea area() const {
    return radius ? GeoArea::Circle(center, *radius * unit)
                  : GeoArea::Box(center, box->width * unit, box->height * unit);
  }
  size_t details() const { return with_distance + with_hash + with_coordinates; }

  struct Box {
    double width;
    double height;
  };

  GeoPoint center{};
  std::optional<double> radius;
  std::optional<Box> box;
  double unit = 1;  // in meters

  std::optional<Direction> order;  // by distance
  std::optional<size_t> count;
  bool any = false;  // the first `count` that are found will do

  bool with_distance = false;
  bool with_hash = false;
  bool with_coordinates = false;
  std::optional<std::string_view> destination;
  bool store_distances = false;
};

}  // namespace keybell
