#include "commands/geo/notation.h"

#include <cmath>

#include "engine/arguments.h"

namespace keybell {

Result<GeoPoint> ToGeoPoint(std::string_view longitude, std::string_view latitude) {
  GeoPoint point{};
  KB_TRY(point.longitude, ToDouble(longitude));
  KB_TRY(point.latitude, ToDouble(latitude));
  if (point.valid()) return point;
  return Error("ERR invalid longitude,latitude pair {:f},{:f}", point.longitude, point.latitude);
}

Result<double> ToMetersPerUnit(std::string_view unit) {
  if (EqualsIgnoringCase(unit, "m")) return 1.0;
  if (EqualsIgnoringCase(unit, "km")) return 1000.0;
  if (EqualsIgnoringCase(unit, "ft")) return 0.3048;
  if (EqualsIgnoringCase(unit, "mi")) return 1609.34;
  return Error("ERR unsupported unit provided. please use M, KM, FT, MI");
}

Replied ReplyPoint(Reply& reply, GeoPoint point) {
  reply.Array(2);
  reply.Double(point.longitude);
  return reply.Double(point.latitude);
}

Replied ReplyDistance(Reply& reply, double distance) {
  constexpr int64_t kScale = 10'000;
  const int64_t scaled = std::llrint(distance * kScale);
  char text[2 * kMaxNumberSize];
  char* point = WriteInteger(text, scaled / kScale);
  // The leading 1 keeps the zeros after it, and gives way to the point.
  char* end = WriteInteger(point, kScale + scaled % kScale);
  *point = '.';
  return reply.Bulk({text, end});
}

}  // namespace keybell
