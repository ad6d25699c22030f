#include "keyspace/keyspace.h"

#include <algorithm>

namespace keybell {
namespace {

DeadlineIndex& DeadlinesOf(const Database* db) { return db->store().deadlines(); }

// Expiring comes before sorting ahead. Returns false if there was neither to do.
bool TakeExpiryStep(const std::vector<Database*>& databases, int64_t now) {
  const auto first = std::ranges::min_element(
      databases, {}, [](const Database* db) { return DeadlinesOf(db).earliest(); });
  if (first != databases.end() && DeadlinesOf(*first).earliest() < now) {
    (*first)->ExpireEarliest();
    return true;
  }
  return std::ranges::any_of(databases,
                             [now](const Database* db) { return DeadlinesOf(db).SortAhead(now); });
}

}  // namespace

Keyspace::Keyspace(const Clock& clock) : clock_(clock) {
  SetDatabaseCount(kDefaultDatabases);
  ReadClock();
}

void Keyspace::SetDatabaseCount(int count) {
  if (by_slot()) return;
  databases_.clear();
  for (int index = 0; index < count; ++index) databases_.emplace_back(commons_, index);
}

void Keyspace::DivideBySlot() {
  commons_.dormant.emplace();
  databases_.clear();
  databases_.emplace_back(commons_, 0);
}

void Keyspace::SetDormant(const SlotSet& slots) {
  if (commons_.dormant == slots) return;
  commons_.dormant = slots;
  db(0).store().SetDormant(slots);
}

size_t Keyspace::size() const {
  size_t keys = 0;
  for (const Database& db : databases_) keys += db.size();
  return keys;
}

void Keyspace::PauseExpiry(Pause reason, bool paused) {
  const auto bit = static_cast<uint8_t>(reason);
  pauses_ = paused ? pauses_ | bit : pauses_ & ~bit;
  SettleOverdue();
}

void Keyspace::KeepOverdue(bool keep) {
  keeps_overdue_ = keep;
  SettleOverdue();
}

void Keyspace::SettleOverdue() {
  using enum Overdue;
  commons_.overdue = keeps_overdue_ ? kKeep : pauses_ != 0 ? kHide : kExpire;
}

void Keyspace::ReadClock() {
  commons_.now_micros = clock_.WallMicros();
  commons_.now = commons_.now_micros / kMicrosPerMilli;
  commons_.access.set_time(commons_.now);
}

int64_t Keyspace::Expire(const TimeSlice& slice) {
  if (commons_.next_expiry_work == kNever || overdue() != Overdue::kExpire) return kNever;
  ReadClock();
  if (commons_.next_expiry_work > now()) return commons_.next_expiry_work;

  std::vector<Database*> with_deadlines;
  for (Database& db : databases_) {
    if (DeadlinesOf(&db).size() > 0) with_deadlines.push_back(&db);
  }
  while (MayGoOn() && TakeExpiryStep(with_deadlines, now()) && !slice.IsOver()) ReadClock();

  int64_t next = kNever;
  for (const Database* db : with_deadlines) next = std::min(next, DeadlinesOf(db).next_work());
  return commons_.next_expiry_work = next;
}

bool Keyspace::ExpireEarliest() {
  if (commons_.next_expiry_work > now()) return false;
  Database& first = *std::ranges::min_element(
      databases_, {}, [](const Database& db) { return DeadlinesOf(&db).earliest(); });
  if (DeadlinesOf(&first).earliest() >= now()) return false;
  first.ExpireEarliest();
  return true;
}

bool Keyspace::FinishResizes(const TimeSlice& slice) {
  constexpr int kStepsPerClockReading = 64;
  for (Database& db : databases_) {
    for (int step = 1; db.store().table().ContinueResize(); ++step) {
      if (step % kStepsPerClockReading == 0 && slice.IsOver()) return true;
    }
  }
  return false;
}

}  // namespace keybell
