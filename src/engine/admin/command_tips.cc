#include "engine/admin/command_tips.h"

#include "engine/admin/word_table.h"

namespace keybell {
namespace {

// clang-format off
constexpr WordRow kTips[] = {
    {"acl|deluser acl|save acl|setuser client|setinfo client|setname config|resetstat "
     "config|rewrite config|set latency|doctor latency|graph latency|histogram "
     "latency|history latency|latest latency|reset script|flush script|load slowlog|get "
     "slowlog|len slowlog|reset",
     "request_policy:all_nodes"},
    {"dbsize flushall flushdb function|delete function|flush function|kill function|load "
     "function|restore function|stats info keys memory|doctor memory|malloc-stats "
     "memory|purge memory|stats ping randomkey script|exists script|kill wait waitaof",
     "request_policy:all_shards"},
    {"del exists mget mset msetex touch unlink", "request_policy:multi_shard"},
    {"scan", "request_policy:special"},
    {"script|exists", "response_policy:agg_logical_and"},
    {"wait waitaof", "response_policy:agg_min"},
    {"dbsize del exists latency|reset slowlog|len touch unlink", "response_policy:agg_sum"},
    {"acl|deluser acl|save acl|setuser client|setinfo client|setname config|resetstat "
     "config|rewrite config|set flushall flushdb function|delete function|flush function|load "
     "function|restore memory|purge mset msetex ping script|flush script|load slowlog|reset",
     "response_policy:all_succeeded"},
    {"function|kill script|kill", "response_policy:one_succeeded"},
    {"function|stats info latency|doctor latency|graph latency|histogram latency|history "
     "latency|latest memory|doctor memory|malloc-stats memory|stats randomkey scan",
     "response_policy:special"},
    {"client|info client|list dump function|stats hpttl hrandfield hscan httl info lastsave "
     "latency|doctor latency|graph latency|histogram latency|history latency|latest "
     "memory|doctor memory|malloc-stats memory|stats object|encoding object|freq "
     "object|idletime object|refcount pttl randomkey scan slowlog|get slowlog|len spop "
     "srandmember sscan time ttl xadd xautoclaim xclaim xinfo|consumers xpending xtrim "
     "zrandmember zscan",
     "nondeterministic_output"},
    {"cluster|bumpepoch cluster|count-failure-reports cluster|getkeysinslot cluster|info "
     "cluster|links cluster|myshardid cluster|nodes cluster|replicas cluster|shards cluster|slaves "
     "cluster|slot-stats cluster|slots",
     "nondeterministic_output"},
    {"cluster|slot-stats", "request_policy:all_shards"},
    {"command command|docs command|info command|list function|list hgetall hkeys hvals keys "
     "module|list sdiff sinter smembers sunion",
     "nondeterministic_output_order"},
};
// clang-format on

}  // namespace

std::vector<std::string_view> TipsOf(std::string_view name) {
  static const WordTable table(kTips);
  return table.All(name);
}

}  // namespace keybell
