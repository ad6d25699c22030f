#pragma once

#include "base/result.h"
#include "load/figures.h"
#include "load/options.h"

namespace keybell::load {

// Lets workers read and acknowledge a stream to its end. Fails unless each `seq` from 1 to the
// options' number of records comes once, with a 64-byte value.
Result<Figures> MeasureDrain(const Options& options);

}  // namespace keybell::load
