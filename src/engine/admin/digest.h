#pragma once

#include <string>

#include "keyspace/keyspace.h"

namespace keybell {

// Forty hexadecimal digits that follow from the content and its deadlines, however it is laid out.
// They are zeros if there is none.
std::string DigestOf(const Entry* entry);
std::string DigestOf(Keyspace& keyspace);

}  // namespace keybell
