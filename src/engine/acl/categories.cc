#include "engine/acl/categories.h"

#include <algorithm>

#include "engine/acl/absent_names.h"

namespace keybell {

std::vector<std::string_view> CategoriesOf(const Command& command) {
  if (command.handler == nullptr) return {"slow"};
  const auto in = [&](Group group) { return command.group == group; };
  const bool collections = command.Has(kCollectionCategories);
  const Command& family = command.container != nullptr ? *command.container : command;
  const std::pair<std::string_view, bool> memberships[] = {
      {"keyspace",
       (in(Group::kGeneric) && !command.Has(kCollectionCategories | kConnectionCategory)) ||
           command.Has(kKeyspaceCategory)},
      {"read", command.Has(kReadOnly) && command.group != Group::kScripting},
      {"write", command.Has(kWrite)},
      {"set", in(Group::kSet) || collections},
      {"sortedset", in(Group::kSortedSet) || collections},
      {"list", in(Group::kList) || collections},
      {"hash", in(Group::kHash)},
      {"string", in(Group::kString)},
      {"bitmap", in(Group::kBitmap)},
      {"hyperloglog", in(Group::kHyperLogLog)},
      {"geo", in(Group::kGeo)},
      {"stream", in(Group::kStream)},
      {"pubsub", command.Has(kPubSub)},
      {"admin", command.Has(kAdmin | kAdminCategory)},
      {"fast", command.Has(kFast)},
      {"slow", !command.Has(kFast)},
      {"blocking", command.Has(kBlocking)},
      {"dangerous", command.Has(kAdmin | kDangerous)},
      {"connection", in(Group::kConnection) || family.Has(kConnectionCategory)},
      {"transaction", in(Group::kTransactions)},
      {"scripting", in(Group::kScripting)},
      {"feed", in(Group::kFeed)},
      {"bloom", in(Group::kBloom)},
  };
  std::vector<std::string_view> categories;
  categories.reserve(std::size(memberships));
  for (const auto& [category, member] : memberships) {
    if (member) categories.push_back(category);
  }
  return categories;
}

std::vector<std::string_view> CategoriesIn(const CommandTable& table) {
  std::vector<std::string_view> all;
  for (const auto& command : table.all()) {
    for (const std::string_view category : CategoriesOf(*command)) {
      if (std::ranges::count(all, category) == 0) all.push_back(category);
    }
  }
  std::ranges::sort(all);
  return all;
}

bool IsCategory(std::string_view name, const CommandTable& table) {
  return IsAbsentCategory(name) || std::ranges::any_of(table.all(), [name](const auto& command) {
           return IsInCategory(*command, name);
         });
}

bool IsInCategory(const Command& command, std::string_view category) {
  return std::ranges::count(CategoriesOf(command), category) > 0;
}

}  // namespace keybell
