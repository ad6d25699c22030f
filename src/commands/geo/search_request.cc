#include "commands/geo/search_request.h"

#include "commands/geo/notation.h"

namespace keybell {
namespace {

using Syntax = SearchRequest::Syntax;

class SearchParser {
 public:
  SearchParser(const Call& call, SearchRequest::Form form,
               const std::optional<const SortedSet>& set)
      : call_(call), form_(form), set_(set), reader_(call.args_from(form.source_index() + 1)) {}

  Result<SearchRequest> Parse() {
    if (form_.syntax != Syntax::kSearch) {
      ReadLeadingArguments();
    } else if (form_.may_store) {
      request_.destination = call_.key();
    }
    while (reader_.more()) {
      if (!AcceptDetail() && !AcceptSelection() && !AcceptStore() && !AcceptArea()) reader_.Fail();
    }
    KB_TRY(reader_.Finish());
    KB_TRY(CheckCombination());
    if (request_.count && !request_.any && !request_.order) request_.order = Direction::kAscending;
    return request_;
  }

 private:
  void ReadLeadingArguments() {
    if (form_.syntax == Syntax::kRadius) {
      ReadCoordinates();
    } else {
      ReadMember();
    }
    if (from_member_ && !set_) {
      reader_.Next(2);  // as in Redis, the radius then goes unchecked
    } else {
      ReadRadius();
    }
  }

  void ReadCoordinates() {
    const std::string_view longitude = reader_.Next();
    request_.center = reader_.Take(ToGeoPoint(longitude, reader_.Next()));
    from_coordinates_ = true;
  }

  void ReadMember() {
    if (const auto place = PlaceOf(set_, reader_.Next())) {
      request_.center = *place;
    } else if (set_) {
      reader_.Fail("ERR could not decode requested zset member");
    }
    from_member_ = true;
  }

  void ReadRadius() {
    request_.radius = reader_.Double("ERR need numeric radius");
    if (*request_.radius < 0) reader_.Fail("ERR radius cannot be negative");
    request_.unit = reader_.Take(ToMetersPerUnit(reader_.Next()));
  }

  void ReadBox() {
    const double width = reader_.Double("ERR need numeric width");
    const double height = reader_.Double("ERR need numeric height");
    if (width < 0 || height < 0) reader_.Fail("ERR height or width cannot be negative");
    request_.box = {width, height};
    request_.unit = reader_.Take(ToMetersPerUnit(reader_.Next()));
  }

  bool AcceptArea() {
    if (form_.syntax != Syntax::kSearch) return false;
    if (!from_coordinates_ && reader_.Accept("frommember", 1)) {
      ReadMember();
    } else if (!from_member_ && reader_.Accept("fromlonlat", 2)) {
      ReadCoordinates();
    } else if (!request_.box && reader_.Accept("byradius", 2)) {
      ReadRadius();
    } else if (!request_.radius && reader_.Accept("bybox", 3)) {
      ReadBox();
    } else {
      return false;
    }
    return true;
  }

  bool AcceptDetail() {
    if (reader_.Accept("withdist")) return request_.with_distance = true;
    if (reader_.Accept("withhash")) return request_.with_hash = true;
    if (reader_.Accept("withcoord")) return request_.with_coordinates = true;
    return false;
  }

  bool AcceptSelection() {
    if (reader_.Accept("asc")) {
      request_.order = Direction::kAscending;
    } else if (reader_.Accept("desc")) {
      request_.order = Direction::kDescending;
    } else if (reader_.Accept("any")) {
      request_.any = true;
    } else if (reader_.Accept("count", 1)) {
      const int64_t count = reader_.Integer();
      if (count < 1) reader_.Fail("ERR COUNT must be > 0");
      request_.count = count;
    } else {
      return false;
    }
    return true;
  }

  bool AcceptStore() {
    if (!form_.may_store) return false;
    if (form_.syntax == Syntax::kSearch) {
      return reader_.Accept("storedist") && (request_.store_distances = true);
    }
    const bool distances = reader_.Accept("storedist", 1);
    if (!distances && !reader_.Accept("store", 1)) return false;
    request_.store_distances = distances;
    request_.destination = reader_.Next();
    return true;
  }

  Status CheckCombination() const {
    const bool search = form_.syntax == Syntax::kSearch;
    if (request_.destination && request_.details() > 0) {
      return Error("ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                   search ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    }
    if (!from_member_ && !from_coordinates_) {
      return Error("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for {}",
                   call_.args[0]);
    }
    if (search && !request_.radius && !request_.box) {
      return Error("ERR exactly one of BYRADIUS and BYBOX can be specified for {}", call_.args[0]);
    }
    if (request_.any && !request_.count) {
      return Error("ERR the ANY argument requires COUNT argument");
    }
    return Ok();
  }

  const Call& call_;
  SearchRequest::Form form_;
  const std::optional<const SortedSet>& set_;
  ArgReader reader_;
  SearchRequest request_;
  bool from_member_ = false;
  bool from_coordinates_ = false;
};

}  // namespace

Result<SearchRequest> SearchRequest::Read(const Call& call, Form form,
                                          const std::optional<const SortedSet>& set) {
  return SearchParser(call, form, set).Parse();
}

}  // namespace keybell
