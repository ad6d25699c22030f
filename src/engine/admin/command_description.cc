#include "engine/admin/command_description.h"

#include <algorithm>

#include "base/text.h"
#include "engine/acl/categories.h"
#include "engine/admin/command_arguments.h"
#include "engine/admin/command_syntax.h"
#include "engine/admin/command_tips.h"

namespace keybell {
namespace {

struct FlagName {
  uint32_t flag;
  std::string_view name;
};

// In the order in which Redis lists them.
constexpr FlagName kCommandFlagNames[] = {{kWrite, "write"},
                                          {kReadOnly, "readonly"},
                                          {kDenyOom, "denyoom"},
                                          {kAdmin, "admin"},
                                          {kPubSub, "pubsub"},
                                          {kNoScript, "noscript"},
                                          {kBlocking, "blocking"},
                                          {kLoading, "loading"},
                                          {kStale, "stale"},
                                          {kSkipMonitor, "skip_monitor"},
                                          {kSkipSlowlog, "skip_slowlog"},
                                          {kFast, "fast"},
                                          {kNoAuth, "no_auth"},
                                          {kNoAsyncLoading, "no_async_loading"},
                                          {kNoMandatoryKeys, "no_mandatory_keys"},
                                          {kNoMulti, "no_multi"},
                                          {kAllowBusy, "allow_busy"}};
constexpr FlagName kKeyFlagNames[] = {{kRO, "RO"},
                                      {kRW, "RW"},
                                      {kOW, "OW"},
                                      {kRM, "RM"},
                                      {kAccess, "access"},
                                      {kUpdate, "update"},
                                      {kInsert, "insert"},
                                      {kDelete, "delete"},
                                      {kNotKey, "not_key"},
                                      {kIncomplete, "incomplete"},
                                      {kVariableFlags, "variable_flags"}};
// By Group.
constexpr std::string_view kGroupNames[] = {
    "generic",      "string",     "list",        "set",       "sorted-set", "hash",
    "stream",       "bitmap",     "hyperloglog", "geo",       "bf",         "pubsub",
    "transactions", "connection", "server",      "scripting", "cluster",    "feed"};

static_assert(static_cast<size_t>(Group::kFeed) == std::size(kGroupNames) - 1);

std::vector<std::string_view> NamesOf(uint32_t flags, std::span<const FlagName> names) {
  std::vector<std::string_view> found;
  found.reserve(names.size());
  for (const auto& [flag, name] : names) {
    if ((flags & flag) != 0) found.push_back(name);
  }
  return found;
}

void WriteNames(Reply reply, std::span<const std::string_view> names, std::string_view mark = {}) {
  reply.Set(names.size());
  for (const std::string_view name : names) reply.Simple(std::string(mark).append(name));
}

std::span<const KeySpec> SpecsOf(const Command& command) {
  return {command.keys.begin(), std::ranges::find(command.keys, KeySpec())};
}

// The keys that are one run of arguments at a fixed place, for clients that know no key specs.
struct FixedKeys {
  explicit FixedKeys(const Command& command) {
    for (const KeySpec& spec : SpecsOf(command)) {
      if (spec.find != nullptr || spec.counted || !spec.keyword.empty() ||
          (first != 0 && spec.start != last + 1)) {
        complete = false;
        continue;
      }
      if (first == 0) first = int{spec.start};
      last = spec.last < 0 ? spec.last : spec.start + spec.last;
      step = int{spec.step};
    }
  }

  int first = 0;
  int last = 0;
  int step = 0;
  bool complete = true;
};

// Up to the pairs of its "spec".
void BeginSearchStep(Reply reply, std::string_view name, std::string_view type, size_t pairs) {
  reply.Bulk(name);
  reply.Map(2);
  reply.Bulk("type");
  reply.Bulk(type);
  reply.Bulk("spec");
  reply.Map(pairs);
}

void WriteKeySpec(Reply reply, const KeySpec& spec) {
  const auto number = [&reply](std::string_view name, int value) {
    reply.Bulk(name);
    reply.Integer(value);
  };
  reply.Map(3);
  reply.Bulk("flags");
  WriteKeyFlags(reply, spec.flags);
  if (spec.find != nullptr && spec.keyword.empty()) {
    BeginSearchStep(reply, "begin_search", "unknown", 0);
    return BeginSearchStep(reply, "find_keys", "unknown", 0);
  }
  if (spec.keyword.empty()) {
    BeginSearchStep(reply, "begin_search", "index", 1);
    number("index", spec.start);
  } else {
    BeginSearchStep(reply, "begin_search", "keyword", 2);
    reply.Bulk("keyword");
    reply.Bulk(ToUpper(spec.keyword));
    number("startfrom", spec.start);
  }
  if (spec.counted) {
    BeginSearchStep(reply, "find_keys", "keynum", 3);
    number("keynumidx", 0);
    number("firstkey", 1);
    number("keystep", spec.step);
  } else {
    BeginSearchStep(reply, "find_keys", "range", 3);
    number("lastkey", spec.last);
    number("keystep", spec.step);
    number("limit", spec.share);
  }
}

}  // namespace

void WriteKeyFlags(Reply reply, uint16_t flags) {
  WriteNames(reply, NamesOf(flags, kKeyFlagNames));
}

void WriteCommandInfo(Reply reply, const Command& command) {
  const FixedKeys fixed(command);
  std::vector<std::string_view> flags = NamesOf(command.flags, kCommandFlagNames);
  if (!fixed.complete) flags.emplace_back("movablekeys");

  reply.Array(10);
  reply.Bulk(command.name);
  reply.Integer(command.arity);
  WriteNames(reply, flags);
  reply.Integer(fixed.first);
  reply.Integer(fixed.last);
  reply.Integer(fixed.step);
  WriteNames(reply, CategoriesOf(command), "@");
  const std::vector<std::string_view> tips = TipsOf(command.name);
  reply.Set(tips.size());
  for (const std::string_view tip : tips) reply.Bulk(tip);
  reply.Set(SpecsOf(command).size());
  for (const KeySpec& spec : SpecsOf(command)) WriteKeySpec(reply, spec);
  command.subcommands.empty() ? reply.Set(0) : reply.Array(command.subcommands.size());
  for (const Command* subcommand : command.subcommands) WriteCommandInfo(reply, *subcommand);
}

void WriteCommandDocs(Reply reply, const Command& command) {
  reply.Bulk(command.name);
  const std::string_view syntax = SyntaxOf(command.name);
  reply.Map(2 + (syntax.empty() ? 0 : 1) + (command.subcommands.empty() ? 0 : 1));
  reply.Bulk("summary");
  reply.Bulk(command.summary);
  reply.Bulk("group");
  reply.Bulk(kGroupNames[static_cast<size_t>(command.group)]);
  if (!syntax.empty()) {
    reply.Bulk("arguments");
    WriteArguments(reply, syntax, SpecsOf(command).size());
  }
  if (command.subcommands.empty()) return;
  reply.Bulk("subcommands");
  reply.Map(command.subcommands.size());
  for (const Command* subcommand : command.subcommands) WriteCommandDocs(reply, *subcommand);
}

}  // namespace keybell
