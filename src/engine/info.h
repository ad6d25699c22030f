#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "resp/request_parser.h"

namespace keybell {

class InfoWriter {
 public:
  explicit InfoWriter(std::string& text) : text_(text) {}

  template <typename T>
  void Field(std::string_view name, const T& value) {
    Line(name, fmt::format("{}", value));
  }

 private:
  void Line(std::string_view name, std::string_view value);

  std::string& text_;
};

// What INFO reports. Each feature adds its own fields, to a section of its own or a shared one.
class Info {
 public:
  Info();

  // `section` is spelled as in its heading, such as "Stats".
  void Add(std::string_view section, std::function<void(InfoWriter&)> write);
  // Called by CONFIG RESETSTAT.
  void OnReset(std::function<void()> reset) { resets_.push_back(std::move(reset)); }

  // The sections that are named, in any case; all of them for none, "all", "default", "everything".
  std::string Render(Args sections) const;
  void Reset() const;

 private:
  struct Section {
    std::string_view name;
    std::vector<std::function<void(InfoWriter&)>> writers;
  };

  std::vector<Section> sections_;
  std::vector<std::function<void()>> resets_;
};

}  // namespace keybell
