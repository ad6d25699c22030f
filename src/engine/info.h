#pragma once

#include <fmt/core.h>

#include <charconv>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/function_ref.h"
#include "base/numbers.h"
#include "resp/request_parser.h"

namespace keybell {

// One line of INFO.
struct InfoLine {
  // The names and values of a value such as "keys=1,expires=0"; none for any other.
  std::vector<std::pair<std::string_view, std::string_view>> Parts() const;

  std::string name;
  std::string value;
};

struct InfoSection {
  std::string_view name;
  std::vector<InfoLine> fields;
};

class InfoWriter {
 public:
  using Sink = FunctionRef<void(std::string_view name, std::string_view value)>;

  explicit InfoWriter(Sink sink) : sink_(sink) {}

  template <typename T>
  void Field(std::string_view name, const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      sink_(name, value);
    } else if constexpr (std::is_integral_v<T> && sizeof(T) > 1) {
      char digits[kMaxNumberSize];
      sink_(name, {digits, std::to_chars(digits, digits + sizeof(digits), value).ptr});
    } else {
      sink_(name, fmt::format("{}", value));
    }
  }

 private:
  Sink sink_;
};

// What INFO reports. Each feature adds its own fields, to a section of its own or a shared one.
class Info {
 public:
  Info();

  // `section` is spelled as in its heading, such as "Stats".
  void Add(std::string_view section, std::function<void(InfoWriter&)> write);
  // Called by CONFIG RESETSTAT.
  void OnReset(std::function<void()> reset) { resets_.push_back(std::move(reset)); }

  // The sections that are named, in any case. "all" and "everything" name each one, and "default",
  // like no name, each but those that have a line per command or event.
  std::vector<InfoSection> Collect(Args sections) const;
  // The same as INFO's text, where a line break in a field becomes a space.
  std::string Render(Args sections) const;
  void Reset() const;

 private:
  struct Section {
    std::string_view name;
    bool by_default = true;
    std::vector<std::function<void(InfoWriter&)>> writers;
  };

  void Write(Args sections, FunctionRef<void(std::string_view)> heading,
             InfoWriter::Sink field) const;

  std::vector<Section> sections_;
  std::vector<std::function<void()>> resets_;
};

}  // namespace keybell
