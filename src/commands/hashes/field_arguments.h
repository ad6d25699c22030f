#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "commands/deadline_argument.h"
#include "engine/call.h"

namespace keybell {

// FIELDS numfields field [field ...], as all that follows the key.
Result<Args> ToFieldList(const Call& call);

// The same clause where it can come among options.
class FieldsClause {
 public:
  // How one family of commands has it.
  struct Syntax {
    size_t width;  // arguments for each field
    std::string_view bad_count;
    // For fewer than two arguments after the keyword, if the family has such an error.
    std::string_view cut_short;
  };

  FieldsClause(const Call& call, const Syntax& syntax) : call_(call), syntax_(syntax) {}

  // Reads the clause, if that is next.
  bool Accept(ArgReader& reader);
  // Ends the reading, and gives the arguments after numfields.
  Result<Args> Finish(ArgReader& reader) const;

 private:
  const Call& call_;
  const Syntax& syntax_;
  Args arguments_;
};

// As Unix milliseconds, perhaps in the past.
Result<int64_t> ToFieldDeadline(const Call& call, std::string_view number, DeadlineForm form);

}  // namespace keybell
