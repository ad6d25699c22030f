#include "base/text.h"
#include "cluster/routing/commands.h"
#include "engine/engine.h"

namespace keybell::cluster {
namespace {

// READONLY, READWRITE
template <bool kReadsReplicas>
Status SetReadsReplicas(Call& call) {
  KB_TRY(ViewOf(call).CheckEnabled());
  call.client.reads_replicas = kReadsReplicas;
  return call.reply.Ok();
}

Status Accept(Call& call) {
  KB_TRY(ViewOf(call).CheckEnabled());
  return call.reply.Ok();
}

constexpr std::string_view kToJoin =
    "a node joins when it starts with the cluster's cluster-etcd and cluster-name";
constexpr std::string_view kToLeave =
    "a node leaves when it stops; drain its shard with CLUSTER REBALANCE first if it is the last";
constexpr std::string_view kToFollow =
    "a node becomes a replica when it starts with its primary's cluster-shard";
constexpr std::string_view kToMove = "use CLUSTER REBALANCE to move slots between shards";
constexpr std::string_view kToElect =
    "epochs rise with elections; use CLUSTER FAILOVER to hold one";

template <const std::string_view& kInstead>
Status Refuse(Call& call) {
  KB_TRY(ViewOf(call).CheckEnabled());
  return Error("ERR CLUSTER {} is not supported, since etcd keeps the cluster's layout: {}",
               ToUpper(call.args[1]), kInstead);
}

constexpr uint32_t kByHand = kAdmin | kStale | kNoAsyncLoading;
constexpr uint32_t kForConnection = kFast | kConnectionCategory;
constexpr std::string_view kNoJoining = "Is refused: nodes join and leave through etcd.";
constexpr std::string_view kNoMoving = "Is refused: CLUSTER REBALANCE moves slots.";
constexpr std::string_view kNoEpochs = "Is refused: epochs rise with elections.";

// clang-format off
constexpr CommandRow kRows[] = {
    {"cluster", nullptr, -2, 0, {}, {},
     "Reports on a cluster, and manages it."},
    {"cluster|saveconfig", Accept, 2, kByHand, {}, {},
     "Does nothing: etcd keeps the cluster's layout."},
    {"cluster|meet", Refuse<kToJoin>, -4, kByHand, {}, {}, kNoJoining},
    {"cluster|forget", Refuse<kToLeave>, 3, kByHand, {}, {}, kNoJoining},
    {"cluster|reset", Refuse<kToLeave>, -2, kAdmin | kNoScript | kStale, {}, {}, kNoJoining},
    {"cluster|replicate", Refuse<kToFollow>, 3, kByHand, {}, {},
     "Is refused: nodes with the same cluster-shard replicate one another."},
    {"cluster|addslots", Refuse<kToMove>, -3, kByHand, {}, {}, kNoMoving},
    {"cluster|addslotsrange", Refuse<kToMove>, -4, kByHand, {}, {}, kNoMoving},
    {"cluster|delslots", Refuse<kToMove>, -3, kByHand, {}, {}, kNoMoving},
    {"cluster|delslotsrange", Refuse<kToMove>, -4, kByHand, {}, {}, kNoMoving},
    {"cluster|flushslots", Refuse<kToMove>, 2, kByHand, {}, {}, kNoMoving},
    {"cluster|setslot", Refuse<kToMove>, -4, kByHand, {}, {}, kNoMoving},
    {"cluster|migration", Refuse<kToMove>, -4, kByHand, {}, {}, kNoMoving},
    {"cluster|bumpepoch", Refuse<kToElect>, 2, kByHand, {}, {}, kNoEpochs},
    {"cluster|set-config-epoch", Refuse<kToElect>, 3, kByHand, {}, {}, kNoEpochs},
    {"asking", Accept, 1, kForConnection, {}, {},
     "Does nothing: a slot moves whole, so no client is sent ASK."},
    {"readonly", SetReadsReplicas<true>, 1, kLoading | kStale | kForConnection, {}, {},
     "Lets the connection read from a cluster's replica."},
    {"readwrite", SetReadsReplicas<false>, 1, kLoading | kStale | kForConnection, {}, {},
     "Undoes READONLY."},
};
// clang-format on

}  // namespace

void AddBasicCommands(Engine& engine, View& view) {
  engine.commands().Add(Group::kCluster, kRows, &view);
  engine.clients().OnRelease([](Client& client) { client.reads_replicas = false; });
}

}  // namespace keybell::cluster
