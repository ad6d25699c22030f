#include "http/exposition.h"

#include <fmt/core.h>

#include "base/check.h"
#include "base/numbers.h"

namespace keybell::http {
namespace {

constexpr std::string_view kPrefix = "keybell_";

std::string_view TakeLine(std::string_view lines, size_t& at) {
  const std::string_view line = lines.substr(at, lines.find('\n', at) - at);
  at += line.size() + 1;
  return line;
}

}  // namespace

void Exposition::Family(std::string_view name, std::string_view help, std::string_view type) {
  name_ = name;
  if (type.empty()) type = name.ends_with("_total") ? "counter" : "gauge";
  text += fmt::format("# HELP {0}{1} {2}\n# TYPE {0}{1} {3}\n", kPrefix, name, help, type);
}

void Exposition::Sample(double value, std::string_view labels, std::string_view suffix) {
  Sample(NumberText(value).view(), labels, suffix);
}

void Exposition::Sample(std::string_view value, std::string_view labels, std::string_view suffix) {
  text.append(kPrefix).append(name_).append(suffix);
  if (!labels.empty()) text.append("{").append(labels).append("}");
  text.append(" ").append(value).append("\n");
}

void SampleTable::AddDoubles(std::string_view labels, std::initializer_list<double> values) {
  KB_CHECK(!labels.empty() && values.size() == values_.size());
  ++rows_;
  labels_.append(labels) += '\n';
  auto column = values_.begin();
  for (const double value : values) (column++)->append(NumberText(value).view()) += '\n';
}

size_t SampleTable::TextSize() const {
  constexpr std::string_view kPunctuation = "{} ";
  Exposition heads;
  size_t size = 0;
  for (size_t i = 0; i < families_.size(); ++i) {
    const auto [name, help] = families_[i];
    heads.Family(name, help);
    size += rows_ * (kPrefix.size() + name.size() + kPunctuation.size());
    size += label_bytes() + values_[i].size();
  }
  return size + heads.text.size();
}

bool SampleTable::Write(Exposition& out, size_t enough) {
  for (; family_ < families_.size(); ++family_) {
    if (label_at_ == 0) out.Family(families_[family_].name, families_[family_].help);
    while (label_at_ < labels_.size()) {
      out.Sample(TakeLine(values_[family_], value_at_), TakeLine(labels_, label_at_));
      if (out.text.size() >= enough) return false;
    }
    label_at_ = value_at_ = 0;
  }
  return true;
}

}  // namespace keybell::http
