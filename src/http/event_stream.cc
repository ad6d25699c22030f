#include "http/event_stream.h"

#include <fmt/core.h>

namespace keybell::http {

void AppendEvent(Buffer& out, std::string_view name, std::string_view json, std::string_view id) {
  if (!id.empty()) out.Append(fmt::format("id: {}\n", id));
  out.Append(fmt::format("event: {}\ndata: {}\n\n", name, json));
}

void AppendEnd(Buffer& out, std::string_view reason) {
  AppendEvent(out, "end", fmt::format(R"({{"reason":"{}"}})", reason));
}

}  // namespace keybell::http
