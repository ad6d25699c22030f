#include "engine/admin/client_description.h"

#include <type_traits>

#include "base/numbers.h"
#include "engine/acl/acl.h"
#include "engine/memory/client_memory.h"
#include "engine/tracker.h"
#include "engine/transactions.h"

namespace keybell {
namespace {

std::string FlagsOf(const Client& client, const Transactions::Figures& transaction) {
  using enum Client::State;
  std::string flags;
  if (client.monitors) flags += 'O';
  if (client.role == Client::Role::kReplica) flags += 'S';
  if (client.role == Client::Role::kPrimary) flags += 'M';
  if (client.subscribed) flags += 'P';
  if (client.in_transaction) flags += 'x';
  if (client.state == kBlocked || client.state == kDeferred) flags += 'b';
  if (const Tracker* tracker = client.tracker) {
    flags += 't';
    if (tracker->redirect_broken) flags += 'R';
    if (tracker->mode == Tracker::Mode::kBroadcast) flags += 'B';
  }
  if (transaction.watch_broken) flags += 'd';
  if (client.state == kFinishing) flags += 'c';
  if (client.reads_replicas) flags += 'r';
  if (client.peer.unix_socket) flags += 'U';
  if (client.no_evict) flags += 'e';
  if (client.no_touch) flags += 'T';
  return flags.empty() ? "N" : flags;
}

}  // namespace

std::string DescribeClient(const Client& client, int64_t now) {
  const Transactions::Figures transaction = Transactions::FiguresOf(client);
  std::string line;
  line.reserve(512);
  const auto field = [&line]<typename T>(std::string_view name, const T& value) {
    line.append(name).push_back('=');
    if constexpr (std::is_integral_v<T>) {
      line.append(NumberText(static_cast<int64_t>(value)));
    } else {
      line.append(value);
    }
    line.push_back(' ');
  };
  field("id", client.id);
  field("addr", client.peer.address);
  field("laddr", client.peer.local_address);
  field("fd", client.peer.fd);
  field("name", client.name);
  field("age", (now - client.connected_at) / kMicrosPerSecond);
  field("idle", (now - client.active_at) / kMicrosPerSecond);
  field("flags", FlagsOf(client, transaction));
  field("db", client.db);
  field("sub", client.subscriptions.channels);
  field("psub", client.subscriptions.patterns);
  field("ssub", client.subscriptions.shard_channels);
  field("multi", transaction.queued);
  field("watch", transaction.watched);
  field("qbuf", client.input.held());
  field("qbuf-free", client.input.memory() - client.input.held());
  field("argv-mem", 0);  // arguments are slices of the input
  field("multi-mem", transaction.queued_bytes);
  field("rbs", client.output.memory());
  field("obl", client.output.size());
  field("oll", 0);  // there is one queue, and obl counts all of it
  field("omem", client.output.empty() ? 0 : client.output.memory());
  field("tot-mem", sizeof(client) + BuffersOf(client));
  field("events", client.output.empty() ? "r" : "rw");
  field("cmd", client.last_command != nullptr ? client.last_command->name : "NULL");
  field("user", Acl::UserNameOf(client));
  field("redir", RedirectOf(client));
  field("resp", static_cast<int>(client.protocol));
  field("lib-name", client.library_name);
  field("lib-ver", client.library_version);
  field("io-thread", unsigned{client.peer.io_thread});
  field("tot-net-in", client.bytes_received);
  field("tot-net-out", client.bytes_sent);
  field("tot-cmds", client.commands);
  line.back() = '\n';
  return line;
}

}  // namespace keybell
