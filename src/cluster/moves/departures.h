#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cluster/commons.h"
#include "engine/engine.h"
#include "keyspace/slots.h"

namespace keybell::cluster {

// Says that the keys of these slots are about to be deleted, as that revision of the map allows.
std::string DepartureNote(int64_t slots_revision, const SlotSet& slots);

// On a replica that gets that note from its primary before it gets the map from etcd: refuses reads
// of those slots meanwhile, which would miss keys that exist.
class Departures final : private Annex, private Gate {
 public:
  explicit Departures(const Commons& commons)
      : Gate(Stage::kRouting), engine_(commons.engine), view_(commons.view) {}

  void Start() { engine_.AddAnnex(*this); }
  void Reconsider();

 private:
  Result<bool> ApplyNote(int db, std::string_view note) override;
  Status Admit(const Client& client, const Command& command, Args args) override;

  Engine& engine_;
  const View& view_;
  int64_t awaited_revision_ = 0;
  SlotSet leaving_;
};

}  // namespace keybell::cluster
