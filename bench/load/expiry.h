#pragma once

#include "base/result.h"
#include "load/figures.h"
#include "load/options.h"

namespace keybell::load {

// All measure from a key's absolute deadline to the moment that a client reads its `expired`
// event. They fail on an event that comes early or twice. A figure that would exceed the options'
// patience has no value.

// For keys whose deadlines are spread evenly.
Result<Figures> MeasureLateness(const Options& options);

// The same, for a worker that blocks on a feed.
Result<Figures> MeasureFeedLateness(const Options& options);

// For keys that share one deadline, while another client reads a key every millisecond.
Result<Figures> MeasureMassExpiry(const Options& options);

}  // namespace keybell::load
