#include "cluster/moves/departures.h"

#include <algorithm>

#include "cluster/fields.h"
#include "cluster/slot_map.h"
#include "engine/key_positions.h"

namespace keybell::cluster {
namespace {

constexpr std::string_view kMark = "keybell-leaving ";

}  // namespace

std::string DepartureNote(int64_t slots_revision, const SlotSet& slots) {
  return std::string(kMark) +
         Fields().Set("revision", slots_revision).Set("slots", FormatSlots(slots)).Format();
}

Result<bool> Departures::ApplyNote(int /*db*/, std::string_view note) {
  if (!note.starts_with(kMark)) return false;
  // In a log that is being loaded it is old news.
  if (engine_.keyspace().observers().muted()) return true;
  KB_TRY(const auto fields, cluster::Fields::Parse(note.substr(kMark.size())));
  KB_TRY(const SlotSet slots, ParseSlots(fields.Text("slots")));
  awaited_revision_ = std::max(awaited_revision_, fields.Number("revision"));
  leaving_ |= slots;
  Reconsider();
  return true;
}

void Departures::Reconsider() {
  if (awaited_revision_ == 0) return;
  if (view_.term() != 0 || view_.topology().slots_revision >= awaited_revision_) {
    awaited_revision_ = 0;
    leaving_.reset();
  }
  engine_.SwitchGate(*this, awaited_revision_ != 0);
}

Status Departures::Admit(const Client& client, const Command& command, Args args) {
  if (!client.principal().reads_replicas) return Ok();
  bool leaving = false;
  ForEachKey(command, args,
             [&](std::string_view key, int /*flags*/) { leaving |= leaving_[SlotOf(key)]; });
  return leaving ? Error("TRYAGAIN The slot has moved, and this replica has yet to learn where")
                 : Ok();
}

}  // namespace keybell::cluster
