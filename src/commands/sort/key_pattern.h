#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "keyspace/database.h"

namespace keybell {

// The argument of SORT's BY or GET. Its first star stands for an element, which gives the name of
// a string or, with "->field" behind it, of a hash. "#" is the element itself.
class KeyPattern {
 public:
  explicit KeyPattern(std::string_view text);

  bool has_star() const { return has_star_; }
  // Whether, whatever the element, it can only name keys of this slot.
  bool StaysIn(Slot slot) const;
  // Empty if the key or field is missing or of another type. The view is of the stored value.
  std::optional<std::string_view> Find(Database& db, std::string_view element);

 private:
  std::string_view prefix_;
  std::string_view suffix_;
  std::string_view field_;
  bool has_star_ = false;
  std::string key_;
};

}  // namespace keybell
