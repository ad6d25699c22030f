#pragma once

#include <string>

namespace keybell {

// The first cause in OpenSSL's queue of errors, which this empties.
std::string TakeTlsError();

}  // namespace keybell
