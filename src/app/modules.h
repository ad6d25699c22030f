#pragma once

#include "engine/settings.h"

namespace keybell {

// `loadmodule`, which loads nothing: Bloom filters are built in, and other modules are skipped.
Setting LoadModuleSetting();

}  // namespace keybell
