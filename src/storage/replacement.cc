// The part of Storage that a full sync needs, on either side.

#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "engine/vetting_annex.h"
#include "storage/loader.h"
#include "storage/storage.h"

namespace keybell {
namespace {

// Takes all that a Loader would, and keeps only the libraries.
class Checker final : public RdbSink {
 public:
  explicit Checker(const Keyspace& keyspace) : keyspace_(keyspace) {}

  Status Select(uint64_t db) override { return CheckHasDatabase(keyspace_, db); }
  void Expect(size_t /*keys*/) override {}
  void AddString(std::string_view /*key*/, std::string_view /*string*/,
                 int64_t /*deadline*/) override {}
  void AddValue(std::string_view /*key*/, OwnedValue /*value*/, int64_t /*deadline*/) override {}
  Status AddLibrary(std::string_view code) override {
    libraries_.emplace_back(code);
    return Ok();
  }

  const std::vector<std::string>& libraries() const { return libraries_; }

 private:
  const Keyspace& keyspace_;
  std::vector<std::string> libraries_;
};

constexpr std::string_view kReceived = "the primary's snapshot";

}  // namespace

Status Storage::TakeSnapshot(Snapshot::Plan plan) {
  log_.CloseIfUnwanted();
  if (log_.writer().is_open()) KB_TRY(log_.writer().WritePending());
  snapshot_.Start(std::move(plan));
  return Ok();
}

Result<RdbHeader> Storage::Check(const ScratchFile& received,
                                 const std::function<Status()>& meanwhile) {
  ByteReader in(received.file(), received.size(), [&](size_t /*bytes*/) { return meanwhile(); });
  Checker checker(engine_.keyspace());
  Result<RdbHeader> header = ReadRdbHeader(in);
  if (header.ok()) KB_TRY(CheckIsUnderstood(std::string(kReceived), *header));
  const Status read = header.ok() ? ReadRdbBody(in, *header, checker) : Error(header.message());
  if (!in.failure().ok()) return Error(in.failure().message());
  if (!read.ok()) {
    return Error("cannot load {}, offset {}: {}", kReceived, in.offset(), read.message());
  }
  for (const Annex* annex : engine_.annexes()) {
    const auto* vetting = dynamic_cast<const VettingAnnex*>(annex);
    if (vetting != nullptr) KB_TRY(vetting->Vet(header->aux, checker.libraries()));
  }
  return header;
}

bool Storage::HasData() const {
  bool has_library = false;
  for (const Annex* annex : engine_.annexes()) {
    annex->SaveLibraries([&has_library](std::string_view /*code*/) { has_library = true; });
  }
  return has_library || engine_.keyspace().size() > 0;
}

// A snapshot that is already running holds the data as it was before.
void Storage::MarkTorn() {
  torn_ = true;
  log_.PostponeRewrite();
}

void Storage::AcceptTorn() {
  if (std::exchange(torn_, false) && log_.wanted()) log_.rewrites().scheduled = true;
}

Status Storage::CheckIsWhole() const {
  if (!torn_) return Ok();
  return Error(
      "the data holds a part of a transaction from the primary, and is not stored until a full "
      "sync or a promotion");
}

void Storage::Suspend(uint64_t bytes_to_load, const std::function<void()>& serve_clients) {
  progress_.Begin(bytes_to_load);
  started_ = false;
  if (!dump_.saves().running() && !log_.rewrites().running()) {
    snapshot_.Abort(Error("the data is being replaced"));
  }
  FinishWork(serve_clients);
  log_.Close();
  log_.writer().ReleaseOutput();
}

// The files are not touched until the new data is in memory. The log then starts anew, as it does
// when it is switched on, and one rename puts it in place of the old one.
Result<RdbHeader> Storage::Replace(const ScratchFile& received,
                                   const std::function<void()>& serve_clients) {
  Suspend(received.size(), serve_clients);
  Result<RdbHeader> header = [&]() -> Result<RdbHeader> {
    if (engine_.stopping()) return Error("stopped");
    Loader loader(engine_, disk_.files, ServingWhileLoading(serve_clients));
    loader.Discard();
    return loader.LoadReceived(std::string(kReceived), received);
  }();
  if (engine_.stopping()) return Error("the server is stopping");
  if (!header.ok()) {
    LoadAgain(serve_clients);
    return header;
  }
  Log(LogLevel::kNotice, "Loaded {} keys from the primary in {} ms", engine_.keyspace().size(),
      progress_.elapsed_micros() / kMicrosPerMilli);
  if (dump_.has_save_points()) dump_.saves().scheduled = true;
  Resume(serve_clients);
  return header;
}

void Storage::Reload(const std::function<void()>& serve_clients) {
  Suspend(0, serve_clients);
  if (!engine_.stopping()) LoadAgain(serve_clients);
}

void Storage::LoadAgain(const std::function<void()>& serve_clients) {
  Loader(engine_, disk_.files, {}).Discard();
  const Status loaded = Load(serve_clients);
  if (engine_.stopping()) return;
  if (!loaded.ok()) {
    return engine_.Fail(Error("stopping, since the data cannot be restored: {}", loaded.message()));
  }
  Resume(serve_clients);
}

void Storage::Resume(const std::function<void()>& serve_clients) {
  torn_ = false;
  // A log that cannot be started is tried again, and refuses all changes until then.
  static_cast<void>(GoLive(serve_clients));
  // To those who wait for keys or watch them, it is as if each database had been swapped in.
  for (const Database& db : engine_.keyspace().databases()) {
    if (db.size() > 0) engine_.keyspace().observers().AfterSwap(db, db);
  }
}

}  // namespace keybell
