#include "support/stored_server.h"

#include <algorithm>

#include "app/node.h"
#include "base/check.h"
#include "base/text.h"
#include "replication/replication.h"
#include "storage/check.h"
#include "storage/storage.h"
#include "support/simulated_network.h"

namespace keybell {
namespace {

// For replies whose elements have no spaces.
std::vector<std::string> SortedElements(std::string_view reply) {
  std::vector<std::string> elements = SplitWords(reply.substr(1, reply.size() - 2)).value();
  std::ranges::sort(elements);
  return elements;
}

std::string Joined(const std::vector<std::string>& words) {
  std::string joined;
  for (const std::string& word : words) joined.append(word).append(" ");
  return joined;
}

std::string DescribeHash(Session& reader, const std::string& key) {
  const std::vector<std::string> fields = SortedElements(reader.RunWords({"HKEYS", key}));
  const auto for_all_fields = [&](std::vector<std::string> words) {
    words.insert(words.end(), fields.begin(), fields.end());
    return reader.RunWords(words);
  };
  return Joined(fields) + for_all_fields({"HMGET", key}) +
         for_all_fields({"HPEXPIRETIME", key, "FIELDS", std::to_string(fields.size())});
}

std::string Describe(Session& reader, const std::string& key, Type type) {
  switch (type) {
    case Type::kString:
      return reader.RunWords({"GET", key});
    case Type::kList:
      return reader.RunWords({"LRANGE", key, "0", "-1"});
    case Type::kSortedSet:
      return reader.RunWords({"ZRANGE", key, "0", "-1", "WITHSCORES"});
    case Type::kHash:
      return DescribeHash(reader, key);
    case Type::kStream:
      return reader.RunWords({"XRANGE", key, "-", "+"}) + reader.RunWords({"XINFO", "GROUPS", key});
    case Type::kBloom:
      return reader.RunWords({"DUMP", key});
    case Type::kSet:
      break;
  }
  return Joined(SortedElements(reader.RunWords({"SMEMBERS", key})));
}

}  // namespace

StoredServer::StoredServer(FakeClock& clock, SimulatedDisk& disk, const Config& config,
                           uint64_t seed)
    : clock_(clock),
      disk_(disk),
      node_(std::make_unique<Node>(clock_, seed)),
      log_worker_(2 * seed),
      snapshot_worker_(2 * seed + 1),
      storage_(std::make_unique<Storage>(engine(), Disk{disk, log_worker_, snapshot_worker_})),
      network_(std::make_unique<SimulatedNetwork>(engine(), [this] { EndTurn(); })),
      replication_(std::make_unique<Replication>(engine(), *storage_, node_->feeds(), *network_)),
      session_(Connect()) {
  for (const auto& [name, value] : config) {
    const Settings::Assignment assignment{engine().settings().Find(name), value};
    KB_CHECK(assignment.setting != nullptr);
    EXPECT_EQ(Settings::Change({&assignment, 1}).cause.message(), "");
  }
}

StoredServer::~StoredServer() = default;

Engine& StoredServer::engine() { return node_->engine(); }

std::string StoredServer::Start(const std::function<void()>& meanwhile) {
  const Status started = storage_->Start([&] {
    if (meanwhile) meanwhile();
    EndTurn();
  });
  if (started.ok()) replication_->Start();
  return std::string((started.ok() ? engine().failure() : started).message());
}

std::string StoredServer::Check(bool repair) {
  return std::string(CheckFolder(engine(), disk_, storage_->names(), repair).message());
}

Session StoredServer::Connect() {
  return {engine(), **engine().clients().Connect({"127.0.0.1:50000", "127.0.0.1:6379"})};
}

bool StoredServer::EndTurn() {
  const Wake wake = engine().RunJobs();
  std::vector<Client*> attended;
  engine().clients().TakeAwaitingAttention(attended);
  return wake.is_now() && !engine().stopping();
}

void StoredServer::Settle() {
  for (bool more = true; more;) {
    more = EndTurn() || !log_worker_.idle() || !snapshot_worker_.idle();
    if (engine().stopping()) return;
    log_worker_.Finish();
    snapshot_worker_.Finish();
  }
}

std::string StoredServer::Run(std::string_view line) {
  EXPECT_TRUE(session_.SendLine(line)) << line << " did not run";
  Settle();
  return session_.Received();
}

Contents StoredServer::contents() {
  Keyspace& keyspace = engine().keyspace();
  const Overdue overdue = keyspace.overdue();
  keyspace.KeepOverdue(true);
  Session reader = Connect();
  Contents contents;
  for (Database& db : keyspace.databases()) {
    reader.client().db = db.index();
    std::vector<const Entry*> entries;
    db.store().table().ForEach([&](const Entry* entry) { entries.push_back(entry); });
    for (const Entry* entry : entries) {
      const std::string key(entry->key());
      contents[fmt::format("{} {}", db.index(), key)] = fmt::format(
          "{}{} {}", NameOf(entry->type()),
          entry->deadline() == kNever ? "" : fmt::format(" until {}", entry->deadline()),
          Describe(reader, key, entry->type()));
    }
  }
  reader.Close();
  keyspace.KeepOverdue(overdue == Overdue::kKeep);
  return contents;
}

}  // namespace keybell
