#include "cluster/fields.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace keybell::cluster {
namespace {

void AppendWord(std::string& line, std::string_view word) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; };
  if (!line.empty()) line += ' ';
  line += !word.empty() && std::ranges::all_of(word, is_plain) ? std::string(word) : Quote(word);
}

}  // namespace

Result<Fields> Fields::Parse(std::string_view line) {
  const auto words = SplitWords(line);
  if (!words || words->size() % 2 != 0) return Error("it is not a list of names and values");
  Fields fields;
  for (size_t i = 0; i < words->size(); i += 2) fields.Set((*words)[i], (*words)[i + 1]);
  return fields;
}

std::string Fields::Format() const {
  std::string line;
  for (const auto& [name, value] : values_) {
    AppendWord(line, name);
    AppendWord(line, value);
  }
  return line;
}

Fields& Fields::Set(std::string_view name, std::string_view text) {
  if (!text.empty()) values_.insert_or_assign(std::string(name), std::string(text));
  return *this;
}

Fields& Fields::Set(std::string_view name, int64_t number) { return Set(name, NumberText(number)); }

Fields& Fields::Set(std::string_view name, std::span<const std::string> list) {
  std::string words;
  for (const std::string& item : list) AppendWord(words, item);
  return Set(name, words);
}

std::string Fields::Text(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

int64_t Fields::Number(std::string_view name) const { return ParseInteger(Text(name)).value_or(0); }

std::vector<std::string> Fields::List(std::string_view name) const {
  return SplitWords(Text(name)).value_or(std::vector<std::string>());
}

}  // namespace keybell::cluster
