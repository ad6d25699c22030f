#include "engine/admin/admin.h"

namespace keybell {
namespace {

// CLIENT ID
Status Id(Call& call) { return call.reply.Integer(static_cast<int64_t>(call.client.id)); }

constexpr uint32_t kOwn = kNoScript | kLoading | kStale;

// clang-format off
constexpr CommandRow kRows[] = {
    {"client", nullptr, -2, 0, {}, {},
     "Looks at connections, and manages them."},
    {"client|id", Id, 2, kOwn, {}, {},
     "Gives the connection's number."},
};
// clang-format on

}  // namespace

void AddClientCommands(CommandTable& table) { table.Add(Group::kConnection, kRows); }

}  // namespace keybell
