#pragma once

#include <cstdint>
#include <string_view>

#include "base/clock.h"
#include "http/encodings.h"

namespace keybell::http {

// The body of a response that goes on: server-sent events.
class EventStream {
 public:
  // What the log must have done with the changes so far, before bytes that tell of them may leave.
  enum class Await : uint8_t { kNothing, kWrite, kSync };

  struct Step {
    Await await = Await::kNothing;
    // It is also asked again soon after each turn of the loop.
    int64_t again_at = kNever;
    bool over = false;
  };

  virtual ~EventStream() = default;

  // Adds to `out`, if there is anything to tell. It is called between commands, and only once all
  // that it gave before has been sent.
  virtual Step Next(Buffer& out, int64_t now) = 0;
  // Whether it has given only part of an event, so that nothing else may come now.
  virtual bool in_event() const { return false; }
};

// An event other than a record. `json` is one line.
void AppendEvent(Buffer& out, std::string_view name, std::string_view json,
                 std::string_view id = {});
// The last event of a stream.
void AppendEnd(Buffer& out, std::string_view reason);

}  // namespace keybell::http
