// What clients hear when they ask about modules.

#include "engine/admin/admin.h"

namespace keybell {
namespace {

// The RedisBloom that came with the Redis version that clients are told.
constexpr int kBloomVersion = 20800;

// MODULE LIST
Status ListModules(Call& call) { return ReplyModules(call.reply); }

Status NoModules(Call& /*call*/) {
  return Error("ERR Keybell loads and unloads no modules; Bloom filters are built in");
}

constexpr uint32_t kModuleFlags = kAdmin | kNoScript | kNoAsyncLoading;

// clang-format off
constexpr CommandRow kRows[] = {
    {"module", nullptr, -2, 0, {}, {},
     "Tells which of Redis's modules are built in."},
    {"module|list", ListModules, 2, kAdmin | kNoScript, {}, {},
     "Names the modules that are built in."},
    {"module|load", NoModules, -3, kModuleFlags, {}, {},
     "Is refused: no module can be loaded."},
    {"module|loadex", NoModules, -3, kModuleFlags, {}, {},
     "Is refused: no module can be loaded."},
    {"module|unload", NoModules, 3, kModuleFlags, {}, {},
     "Is refused: what is built in stays."},
};
// clang-format on

}  // namespace

Replied ReplyModules(Reply reply) {
  reply.Array(1);
  reply.Map(4);
  reply.Bulk("name");
  reply.Bulk(kBloomModule);
  reply.Bulk("ver");
  reply.Integer(kBloomVersion);
  reply.Bulk("path");
  reply.Bulk("");
  reply.Bulk("args");
  return reply.Array(0);
}

void AddModuleCommands(Engine& engine) {
  engine.commands().Add(Group::kServer, kRows);
  engine.info().Add("Modules", [](InfoWriter& out) {
    out.Field("module", fmt::format("name={},ver={},api=1,filters=0,usedby=[],using=[],options=[]",
                                    kBloomModule, kBloomVersion));
  });
}

}  // namespace keybell
