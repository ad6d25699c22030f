#include "base/version.h"

namespace keybell {

std::string_view Version() { return KEYBELL_VERSION; }

}  // namespace keybell
