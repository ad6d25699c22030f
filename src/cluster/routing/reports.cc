#include "cluster/routing/reports.h"

#include <algorithm>
#include <vector>

#include "engine/engine.h"
#include "replication/replication.h"
#include "script/sha1.h"

namespace keybell::cluster {
namespace {

void WriteField(Reply reply, std::string_view name, std::string_view value) {
  reply.Bulk(name);
  reply.Bulk(value);
}

void WriteField(Reply reply, std::string_view name, int64_t value) {
  reply.Bulk(name);
  reply.Integer(value);
}

Result<ListedShard> ShardOfNode(const View& view, std::string_view id) {
  const auto is_it = [id](const ListedShard::Replica& replica) { return replica.member->id == id; };
  for (const ListedShard& shard : ListShards(view)) {
    if (shard.primary->id == id || std::ranges::any_of(shard.replicas, is_it)) return shard;
  }
  return Error("ERR Unknown node {}", id);
}

}  // namespace

Reports::Reports(Engine& engine, Replication& replication, const View& view,
                 const Addresses& addresses, const Routes& routes)
    : replication_(replication), view_(view), addresses_(addresses), routes_(routes) {
  constexpr uint32_t kAnyTime = kLoading | kStale;
  // clang-format off
  static constexpr CommandRow kRows[] = {
      {"cluster|slots", Method<&Reports::Slots>, 2, kAnyTime, {}, {},
       "Gives each range of slots with the nodes that serve it."},
      {"cluster|shards", Method<&Reports::Shards>, 2, kAnyTime, {}, {},
       "Gives each shard's slots and nodes."},
      {"cluster|nodes", Method<&Reports::Nodes>, 2, kAnyTime, {}, {},
       "Describes each node in a line."},
      {"cluster|replicas", Method<&Reports::Replicas>, 3, kAdmin | kAnyTime, {}, {},
       "Describes each replica of a primary in a line."},
      {"cluster|slaves", Method<&Reports::Replicas>, 3, kAdmin | kAnyTime, {}, {},
       "Is another name for CLUSTER REPLICAS."},
      {"cluster|info", Method<&Reports::Info>, 2, kAnyTime, {}, {},
       "Tells whether this node's shard is up, and counts slots and nodes."},
      {"cluster|myid", Method<&Reports::MyId>, 2, kAnyTime, {}, {},
       "Gives this node's ID."},
      {"cluster|myshardid", Method<&Reports::MyShardId>, 2, kAnyTime, {}, {},
       "Gives the ID of this node's shard."},
      {"cluster|links", Method<&Reports::Links>, 2, kAnyTime, {}, {},
       "Gives an empty list: nodes reach each other as ordinary clients."},
      {"cluster|count-failure-reports", Method<&Reports::CountFailureReports>, 3,
       kAdmin | kAnyTime, {}, {},
       "Gives 0: a node fails when its lease ends, not by others' reports."},
  };
  // clang-format on
  engine.commands().Add(Group::kCluster, kRows, this);
}

void Reports::WriteAddress(Call& call, const Member& member) const {
  const std::string_view endpoint = addresses_.EndpointOf(member);
  call.reply.Array(4);
  endpoint.empty() ? call.reply.Null() : call.reply.Bulk(endpoint);
  call.reply.Integer(Addresses::PortOf(member, call.client));
  call.reply.Bulk(member.id);
  const bool adds_ip = endpoint != member.host;
  const bool adds_hostname = !member.hostname.empty() && endpoint != member.hostname;
  call.reply.Map((adds_ip ? 1 : 0) + (adds_hostname ? 1 : 0));
  if (adds_ip) WriteField(call.reply, "ip", member.host);
  if (adds_hostname) WriteField(call.reply, "hostname", member.hostname);
}

// CLUSTER SLOTS
Status Reports::Slots(Call& call) {
  struct Served {
    SlotRange range;
    const ListedShard* shard;
  };

  KB_TRY(view_.CheckEnabled());
  std::vector<ListedShard> shards = ListShards(view_);
  std::vector<Served> ranges;
  for (ListedShard& shard : shards) {
    std::erase_if(shard.replicas, [](const auto& replica) { return !replica.follows; });
    for (const SlotRange range : RangesOf(*shard.slots)) ranges.push_back({range, &shard});
  }
  std::ranges::sort(ranges, {}, [](const Served& served) { return served.range.first; });
  call.reply.Array(ranges.size());
  for (const auto& [range, shard] : ranges) {
    call.reply.Array(3 + shard->replicas.size());
    call.reply.Integer(range.first);
    call.reply.Integer(range.last);
    WriteAddress(call, *shard->primary);
    for (const auto& replica : shard->replicas) WriteAddress(call, *replica.member);
  }
  return Ok();
}

void Reports::WriteNode(Call& call, const Member& member, std::string_view role,
                        std::string_view health) const {
  const bool optional[] = {member.port != 0, member.tls_port != 0, !member.hostname.empty()};
  const bool is_self = member.id == view_.self().id;
  call.reply.Map(6 + std::ranges::count(optional, true));
  WriteField(call.reply, "id", member.id);
  if (member.port != 0) WriteField(call.reply, "port", member.port);
  if (member.tls_port != 0) WriteField(call.reply, "tls-port", member.tls_port);
  WriteField(call.reply, "ip", member.host);
  WriteField(call.reply, "endpoint", addresses_.EndpointOf(member));
  if (!member.hostname.empty()) WriteField(call.reply, "hostname", member.hostname);
  WriteField(call.reply, "role", role);
  WriteField(call.reply, "replication-offset",
             is_self ? static_cast<int64_t>(replication_.history().offset()) : 0);
  WriteField(call.reply, "health", health);
}

// CLUSTER SHARDS
Status Reports::Shards(Call& call) {
  KB_TRY(view_.CheckEnabled());
  const std::vector<ListedShard> shards = ListShards(view_);
  call.reply.Array(shards.size());
  for (const ListedShard& shard : shards) {
    const std::vector<SlotRange> ranges = RangesOf(*shard.slots);
    call.reply.Map(2);
    call.reply.Bulk("slots");
    call.reply.Array(2 * ranges.size());
    for (const auto [first, last] : ranges) {
      call.reply.Integer(first);
      call.reply.Integer(last);
    }
    call.reply.Bulk("nodes");
    call.reply.Array(1 + shard.replicas.size());
    WriteNode(call, *shard.primary, "master", shard.failed ? "fail" : "online");
    for (const auto& [member, follows] : shard.replicas) {
      WriteNode(call, *member, "replica", follows ? "online" : "loading");
    }
  }
  return Ok();
}

// The port after the @ is where other nodes connect, which here is the same one.
std::string Reports::LineOf(const Call& call, const ListedShard& shard,
                            const ListedShard::Replica* replica) const {
  const Member& member = replica != nullptr ? *replica->member : *shard.primary;
  const bool is_self = member.id == view_.self().id;
  const bool is_alive = is_self || view_.topology().FindMember(member.id) != nullptr;
  const int port = Addresses::PortOf(member, call.client);
  const std::string role =
      replica == nullptr
          ? fmt::format("master{} -", shard.failed ? ",fail" : "")
          : fmt::format("slave{} {}", replica->follows ? "" : ",nofailover", shard.primary->id);
  std::string line = fmt::format(
      "{} {}:{}@{}{}{} {}{} 0 {} {} {}", member.id, member.host, port, port,
      member.hostname.empty() ? "" : ",", member.hostname, is_self ? "myself," : "", role,
      is_alive && !is_self ? call.now() : 0, shard.epoch, is_alive ? "connected" : "disconnected");
  if (replica == nullptr && shard.slots->any()) line += ' ' + FormatSlots(*shard.slots, ' ');
  return line;
}

// CLUSTER NODES
Status Reports::Nodes(Call& call) {
  KB_TRY(view_.CheckEnabled());
  std::string text;
  for (const ListedShard& shard : ListShards(view_)) {
    text += LineOf(call, shard, nullptr) + '\n';
    for (const auto& replica : shard.replicas) text += LineOf(call, shard, &replica) + '\n';
  }
  return call.reply.Verbatim(text);
}

// CLUSTER REPLICAS node-id
Status Reports::Replicas(Call& call) {
  KB_TRY(view_.CheckEnabled());
  KB_TRY(const ListedShard shard, ShardOfNode(view_, call.args[2]));
  if (shard.primary->id != call.args[2]) return Error("ERR The specified node is not a master");
  call.reply.Array(shard.replicas.size());
  for (const auto& replica : shard.replicas) call.reply.Bulk(LineOf(call, shard, &replica));
  return Ok();
}

// CLUSTER INFO
Status Reports::Info(Call& call) {
  KB_TRY(view_.CheckEnabled());
  size_t assigned = 0;
  size_t failed = 0;
  size_t nodes = 0;
  size_t with_slots = 0;
  int64_t highest_epoch = 0;
  for (const ListedShard& shard : ListShards(view_)) {
    assigned += shard.slots->count();
    failed += shard.failed ? shard.slots->count() : 0;
    nodes += 1 + shard.replicas.size();
    with_slots += shard.slots->any() ? 1 : 0;
    highest_epoch = std::max(highest_epoch, shard.epoch);
  }
  return call.reply.Verbatim(fmt::format(
      "cluster_state:{}\r\ncluster_slots_assigned:{}\r\ncluster_slots_ok:{}\r\n"
      "cluster_slots_pfail:0\r\ncluster_slots_fail:{}\r\ncluster_known_nodes:{}\r\n"
      "cluster_size:{}\r\ncluster_current_epoch:{}\r\ncluster_my_epoch:{}\r\n"
      "cluster_stats_messages_sent:0\r\ncluster_stats_messages_received:0\r\n"
      "total_cluster_links_buffer_limit_exceeded:0\r\n",
      routes_.shard_is_up() && assigned > 0 ? "ok" : "fail", assigned, assigned - failed, failed,
      nodes, with_slots, highest_epoch, view_.shard() != nullptr ? view_.shard()->epoch : 0));
}

// CLUSTER MYID
Status Reports::MyId(Call& call) {
  KB_TRY(view_.CheckEnabled());
  return call.reply.Bulk(view_.self().id);
}

// CLUSTER MYSHARDID
Status Reports::MyShardId(Call& call) {
  KB_TRY(view_.CheckEnabled());
  return call.reply.Bulk(Sha1Hex(view_.self().shard));
}

// CLUSTER LINKS
Status Reports::Links(Call& call) {
  KB_TRY(view_.CheckEnabled());
  return call.reply.Array(0);
}

// CLUSTER COUNT-FAILURE-REPORTS node-id
Status Reports::CountFailureReports(Call& call) {
  KB_TRY(view_.CheckEnabled());
  KB_TRY(ShardOfNode(view_, call.args[2]).status());
  return call.reply.Integer(0);
}

}  // namespace keybell::cluster
