#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/moves/feed_handoff.h"
#include "cluster/moves/intake.h"
#include "cluster/moves/ledger.h"
#include "cluster/proposer.h"

namespace keybell::cluster {

// The target's side of moves: CLUSTER IMPORT.
class Importer final : private KeyspaceObserver, private Deferrer, private CommandWatcher {
 public:
  // The answer to SETTLE while the target works on a snapshot.
  static constexpr std::string_view kSaving = "the target saves a snapshot";

  Importer(const Commons& commons, const Ledger& ledger, FeedHandoff& feeds);

  void Reconsider();
  void Work();

  Status Import(Call& call);

 private:
  struct Arrival {
    Arrival(Engine& engine, const Move& of) : move(of), intake(engine, of.slots.AsSet()) {}

    Move move;
    Intake intake;
    std::string failure;  // after which nothing more is taken
    bool sealed = false;
    bool settling = false;
    bool saving = false;
    std::optional<Safekeeping::Mark> mark;
    bool settled = false;
  };

  // These give the reply: OK, or what the source must wait for before it asks again.
  using Answer = Result<std::string_view>;
  Answer Begin(const Call& call, int64_t id);
  Answer Continue(const Call& call, std::string_view verb, Args args);
  Status Seal(Args args);

  Status CheckMayWrite(const Call& call) const;
  Status CheckHasNoKeys(const SlotSet& slots) const;
  const Move* move_to_here() const;
  bool guards_keys() const { return arrival_ && arrival_->sealed; }

  void BeforeFlush(const Database& db) override;
  bool MustWait(const Client& client, Database& db, const Command& command, Args args) override;
  Status Check(const Call& call) override;

  const Commons commons_;
  Engine& engine_;
  const Ledger& ledger_;
  FeedHandoff& feeds_;
  Proposer proposer_;
  std::optional<Arrival> arrival_;
};

}  // namespace keybell::cluster
