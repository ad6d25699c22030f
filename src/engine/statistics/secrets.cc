#include "engine/statistics/secrets.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace keybell {
namespace {

using Words = std::span<std::string_view>;

void Hide(Words words, size_t first, size_t count = SIZE_MAX) {
  words = words.subspan(std::min(first, words.size()));
  std::ranges::fill(words.first(std::min(count, words.size())), "(redacted)");
}

// From the last, so that a word is looked at before it is hidden.
void HideAfter(Words words, std::string_view keyword, size_t count) {
  for (size_t i = words.size(); i-- > 1;) {
    if (EqualsIgnoringCase(words[i], keyword)) Hide(words, i + 1, count);
  }
}

// The command may be mistyped: an unknown name may be meant for a secret, or a word be missing.
void HideSettings(Words pairs, const Settings& settings) {
  for (size_t i = pairs.size(); i-- > 0;) {
    const Settings::Row* setting = settings.Find(pairs[i]);
    if (setting != nullptr ? setting->Has(kSecret) : i % 2 == 0) Hide(pairs, i + 1, 1);
  }
}

bool StartsWith(Words words, std::string_view name, std::string_view subcommand = {}) {
  return !words.empty() && EqualsIgnoringCase(words[0], name) &&
         (subcommand.empty() || (words.size() > 1 && EqualsIgnoringCase(words[1], subcommand)));
}

// Some commands ask about another one, which follows.
Words InnermostCommand(Words words) {
  for (;;) {
    if (StartsWith(words, "command", "getkeys") ||
        StartsWith(words, "command", "getkeysandflags")) {
      words = words.subspan(2);
    } else if (StartsWith(words, "acl", "dryrun") && words.size() > 3) {
      words = words.subspan(3);
    } else {
      return words;
    }
  }
}

}  // namespace

std::vector<std::string_view> WithoutSecrets(const Command& command, Args args,
                                             const Settings& settings) {
  std::vector<std::string_view> shown(args.begin(), args.end());
  const std::string_view name = command.first_word();
  if (!EqualsIgnoringCase(shown[0], name)) shown[0] = name;
  const Words words = InnermostCommand(shown);
  if (StartsWith(words, "auth")) {
    Hide(words, 1);
  } else if (StartsWith(words, "hello")) {
    HideAfter(words, "auth", 2);
  } else if (StartsWith(words, "migrate")) {
    HideAfter(words, "auth2", 2);
    HideAfter(words, "auth", 1);
  } else if (StartsWith(words, "acl", "setuser") || StartsWith(words, "acl", "getuser") ||
             StartsWith(words, "acl", "deluser")) {
    Hide(words, 2);
  } else if (StartsWith(words, "config", "set")) {
    HideSettings(words.subspan(2), settings);
  }
  return shown;
}

}  // namespace keybell
