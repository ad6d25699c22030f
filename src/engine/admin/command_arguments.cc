#include "engine/admin/command_arguments.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/check.h"
#include "base/text.h"
#include "engine/admin/command_syntax.h"

namespace keybell {
namespace {

struct Argument {
  bool is_plain() const { return !optional && !multiple; }
  bool is_keyword() const { return type == "pure-token"; }

  std::string name;
  std::string_view type;
  std::vector<Argument> parts = {};
  std::string_view token = {};
  bool optional = false;
  bool multiple = false;
  bool repeats_token = false;
  std::string_view word = {};  // what stands for its value
};

// Two or more parts make an argument of that type.
Argument Join(std::string_view type, std::vector<Argument> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  Argument whole{parts.front().name + (type == "oneof" ? "-choice" : "-block"), type};
  if (Argument& first = parts.front(); type == "block" && first.is_plain() && !first.is_keyword()) {
    whole.token = std::exchange(first.token, {});
  }
  whole.parts = std::move(parts);
  return whole;
}

class Parser {
 public:
  explicit Parser(std::string_view syntax) : rest_(syntax) {}

  // A keyword that a value must follow becomes that value's token.
  std::vector<Argument> Sequence() {
    std::vector<Argument> items;
    while (SkipSpace() && rest_.find_first_of("]>|") != 0) {
      Argument item = Item();
      if (!items.empty() && items.back().is_keyword() && items.back().is_plain() &&
          !item.optional && item.token.empty()) {
        item.token = items.back().token;
        item.name = std::move(items.back().name);
        items.pop_back();
      }
      items.push_back(std::move(item));
    }
    return items;
  }

 private:
  bool SkipSpace() {
    if (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return !rest_.empty();
  }

  bool Accept(std::string_view mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(mark.size());
    return true;
  }

  Argument Item() {
    const bool optional = Accept("[");
    Argument item = optional ? Group("]") : Accept("<") ? Group(">") : Word();
    item.optional |= optional;
    if (Accept("...")) {
      item.multiple = true;
      item.repeats_token = !item.token.empty();
    }
    return item;
  }

  Argument Group(std::string_view closing) {
    std::vector<Argument> choices;
    do {
      choices.push_back(Join("block", Sequence()));
    } while (Accept("|"));
    const bool closed = Accept(closing);
    KB_CHECK(closed);
    return Join("oneof", std::move(choices));
  }

  Argument Word() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" ]>."));
    KB_CHECK(!word.empty());
    rest_.remove_prefix(word.size());
    if (word == ToUpper(word)) return {ToLower(word), "pure-token", {}, word};
    return {std::string(word), TypeOfArgument(word), {}, {}, false, false, false, word};
  }

  std::string_view rest_;
};

size_t CountKeys(const std::vector<Argument>& arguments) {
  size_t count = 0;
  for (const Argument& each : arguments) count += each.type == "key" ? 1 : CountKeys(each.parts);
  return count;
}

// Keys take the key specs in order, and the last of several takes the last.
struct Writer {
  void Write(const std::vector<Argument>& arguments) {
    reply.Array(arguments.size());
    for (const Argument& argument : arguments) Write(argument);
  }

  void Write(const Argument& argument) {
    std::vector<std::pair<std::string_view, std::string_view>> texts = {{"name", argument.name},
                                                                        {"type", argument.type}};
    if (argument.parts.empty()) {
      texts.emplace_back("display_text",
                         argument.is_keyword() ? std::string_view(argument.name) : argument.word);
    }
    if (!argument.token.empty()) texts.emplace_back("token", argument.token);
    std::vector<std::string_view> flags;
    if (argument.optional) flags.emplace_back("optional");
    if (argument.multiple) flags.emplace_back("multiple");
    if (argument.repeats_token) flags.emplace_back("multiple_token");
    const bool is_key = argument.type == "key";

    reply.Map(texts.size() + (flags.empty() ? 0 : 1) + (is_key || !argument.parts.empty() ? 1 : 0));
    for (const auto& [name, text] : texts) {
      reply.Bulk(name);
      reply.Bulk(text);
    }
    if (!flags.empty()) {
      reply.Bulk("flags");
      reply.Set(flags.size());
      for (const std::string_view flag : flags) reply.Simple(flag);
    }
    if (is_key) {
      ++keys_written;
      reply.Bulk("key_spec_index");
      reply.Integer(
          (keys > 1 && keys_written == keys ? key_specs : std::min(keys_written, key_specs)) - 1);
    } else if (!argument.parts.empty()) {
      reply.Bulk("arguments");
      Write(argument.parts);
    }
  }

  Reply reply;
  size_t key_specs;
  size_t keys;
  size_t keys_written = 0;
};

}  // namespace

void WriteArguments(Reply reply, std::string_view syntax, size_t key_specs) {
  const std::vector<Argument> arguments = Parser(syntax).Sequence();
  Writer{reply, key_specs, CountKeys(arguments)}.Write(arguments);
}

}  // namespace keybell
