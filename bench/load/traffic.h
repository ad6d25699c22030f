#pragma once

#include "base/result.h"
#include "load/figures.h"
#include "load/options.h"

namespace keybell::load {

// Keeps one batch in flight on each connection. Fails unless every reply is as expected and every
// subscriber gets exactly its messages.
Result<Figures> MeasureTraffic(const Options& options);

}  // namespace keybell::load
