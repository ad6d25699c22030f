// Any bytes, read as a snapshot, give an error or sound values.

#include <tuple>

#include "support/rdb_checks.h"
#include "support/target.h"

namespace keybell {
namespace {

struct RdbTarget final : FuzzTarget {
  void Check(std::string_view input) override {
    std::ignore = RdbContents().Read(ByteReader(input));
  }
};

const bool kAdded = AddTarget<RdbTarget>("rdb", 1500);

}  // namespace
}  // namespace keybell
