#include "http/sample.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "http/record_json.h"

namespace keybell::http {
namespace {

// Never inside a character, or text would look like binary data.
std::string_view Shortened(std::string_view bytes) {
  constexpr size_t kLongest = 256;
  constexpr size_t kMostContinuations = 3;
  if (bytes.size() <= kLongest) return bytes;
  size_t size = kLongest;
  while (size > kLongest - kMostContinuations && (bytes[size] & 0xc0) == 0x80) --size;
  return bytes.substr(0, size);
}

}  // namespace

void Sample::Event::Add(std::string_view name, std::string_view value) {
  constexpr size_t kMostFields = 12;
  if (strings_.size() == 2 * kMostFields) {
    cut_ = true;
    return;
  }
  for (const std::string_view bytes : {name, value}) {
    if (strings_.emplace_back(Shortened(bytes)).size() < bytes.size()) cut_ = true;
  }
}

Sample::Event& Sample::Fill(size_t slot, int64_t time) {
  Event& event = slot < chosen_.size() ? chosen_[slot] : chosen_.emplace_back();
  event.number_ = seen_;
  event.time_ = time;
  event.cut_ = false;
  event.strings_.clear();
  return event;
}

int64_t Sample::Report(Buffer& out, int64_t now) {
  if (seen_ == 0) return kNever;
  if (now < next_report_) return next_report_;
  next_report_ = now + kPeriodMicros;
  std::ranges::sort(chosen_, {}, &Event::number_);
  out.Append(fmt::format(R"(data: {{"seen":{},"events":[)", seen_));
  for (const Event& event : chosen_) {
    out.Append(fmt::format(R"({}{{"time":{},"cut":{},"fields":{{)",
                           &event == chosen_.data() ? "" : ",", event.time_, event.cut_));
    for (size_t i = 0; i < event.strings_.size(); i += 2) {
      if (i > 0) out.Append(",");
      AppendJsonName(out, event.strings_[i]);
      out.Append(":");
      AppendJsonValue(out, event.strings_[i + 1]);
    }
    out.Append("}}");
  }
  out.Append("]}\n\n");
  chosen_.clear();
  seen_ = 0;
  return kNever;
}

}  // namespace keybell::http
