#include "support/bounded_server.h"

#include <algorithm>

#include "base/check.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "engine/admin/digest.h"
#include "engine/engine.h"
#include "storage/storage.h"
#include "support/rdb_checks.h"

namespace keybell {
namespace {

std::string ValueOf(Engine& engine, std::string_view setting) {
  return engine.settings().Find(setting)->value.get();
}

}  // namespace

BoundedServer::BoundedServer(const StoredServer::Config& config) : server_(clock_, disk_, config) {
  // Time passes for a script that looks at the clock, and one that has become busy ends the run.
  server_.set_tick(20);
  engine().OnBusy([this](Client& /*running*/, bool /*all_logged*/) {
    engine().Fail(Error("a script has run for too long"));
    return true;
  });
}

void BoundedServer::Bound(std::string_view setting, size_t most) {
  const uint64_t present = ParseUnsigned(ValueOf(engine(), setting)).value();
  if (present != 0 && present <= most) return;
  const std::string value = std::to_string(most);
  const Settings::Assignment assignment{engine().settings().Find(setting), value};
  KB_CHECK(Settings::Change({&assignment, 1}).cause.ok());
}

void BoundedServer::Settle() {
  // The whole process counts, with what the fuzzer holds.
  Bound("maxmemory", DataMemory() + 64 * kMiB);
  Bound("proto-max-bulk-len", kMiB);
  Bound("lua-memory-limit", 8 * kMiB);
  Bound("busy-reply-threshold", 2);
  server_.Settle();
}

std::string BoundedServer::Run(const std::vector<std::string>& words) {
  return session_.RunWords(words);
}

void BoundedServer::Advance(int64_t millis) {
  clock_.wall += millis * kMicrosPerMilli;
  clock_.steady += millis * kMicrosPerMilli;
  Settle();
}

std::string BoundedServer::TakeOutput(Client& client) {
  std::string bytes;
  for (std::string_view piece; client.sendable() > 0;) {
    client.output.Peek({&piece, 1}, client.sendable());
    bytes += piece;
    engine().clients().Sent(client, piece.size());
  }
  return bytes;
}

void BoundedServer::CheckValues() {
  for (Database& db : engine().keyspace().databases()) {
    db.store().table().ForEach(
        [](const Entry* entry) { CheckSound(entry->type(), entry->value()); });
  }
}

void BoundedServer::CheckRestart() {
  AppendLog& log = server_.storage().log();
  if (engine().stopping() || !log.wanted() || !log.complete()) return;
  // The log holds elements, and this setting decides on the bytes that they make.
  constexpr const char* kSparse = "hll-sparse-max-bytes";
  if (ValueOf(engine(), kSparse) != engine().settings().Find(kSparse)->default_value) return;

  const auto disk = disk_.AfterKill();
  // A replica, so that it expires nothing.
  StoredServer next(clock_, *disk, {{"replicaof", "primary 7000"}});
  EXPECT_EQ(next.Start(), "");
  // A replica logs what it is sent, even if the outcome depends on time or chance.
  if (!ValueOf(engine(), "replicaof").empty()) return;
  EXPECT_EQ(DigestOf(next.engine().keyspace()), DigestOf(engine().keyspace()));
}

}  // namespace keybell
