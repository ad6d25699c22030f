#include "keyspace/write_handle.h"

#include "types/string.h"

namespace keybell {

void KeyHandle::CreateTentatively(Type type) {
  Install(type, Value(), kNever);
  tentative_ = true;
}

void KeyHandle::Close() {
  if (witness_ != nullptr) witness_->Leave();
  if (!tentative_) return;
  store_->Unlink(*entry_, hash_);
  store_->Destroy(entry_);
}

void KeyHandle::TellReplacement() {
  const bool exists = entry_ != nullptr && !tentative_;
  const Value value = exists ? entry_->value() : Value();
  witness_->Replacing(type_, exists ? &value : nullptr);
}

[[gnu::noinline]] void KeyHandle::TellWitness(Event event, const Details& details) {
  const Value value = entry_ != nullptr ? entry_->value() : Value();
  witness_->Saw({event, type_, db_, key_, details.deadline, details.other},
                entry_ != nullptr ? &value : nullptr);
}

[[gnu::always_inline]] inline void KeyHandle::Announce(Event event, const Details& details) {
  commons_->observers.AfterChange(event, type_, db_, key_, details.deadline, details.other);
  if (!kRemarks.Has(event)) commons_->observers.ForgetElements();
  if (witness_ != nullptr) [[unlikely]] {
    TellWitness(event, details);
  }
}

inline KeyHandle::Replaced KeyHandle::Install(Type type, const Value& value, int64_t deadline) {
  const Type old_type = std::exchange(type_, type);
  if (entry_ == nullptr) {
    entry_ = store_->Add(key_, hash_, type, value, deadline);
    return Replaced::kNothing;
  }
  entry_ = store_->Overwrite(entry_, type, value, deadline);
  return old_type == type ? Replaced::kSameType : Replaced::kOtherType;
}

inline void KeyHandle::RemarkOn(Replaced replaced) {
  if (replaced == Replaced::kNothing) return Announce(Event::kNew);
  Announce(Event::kOverwritten);
  if (replaced == Replaced::kOtherType) Announce(Event::kTypeChanged);
}

void KeyHandle::Put(std::string_view string, int64_t deadline) {
  ShowReplacement();
  if (string.size() <= String::kMaxPacked) {
    const Value packed(const_cast<char*>(string.data()), string.size(), false);
    return RemarkOn(Install(Type::kString, packed, deadline));
  }
  Replaced replaced = Replaced::kSameType;
  if (entry_ != nullptr && type_ == Type::kString) {
    SetDeadline(deadline);  // the old string's block may serve again
  } else {
    replaced = Install(Type::kString, Value(), deadline);
  }
  String stored(entry_->value(*store_));
  stored.Assign(string);
  entry_ = static_cast<Entry*>(stored.value().block());
  RemarkOn(replaced);
}

void KeyHandle::Put(OwnedValue value, int64_t deadline) {
  ShowReplacement();
  RemarkOn(Install(value.type(), value.value(), deadline));
  value.Forget();
}

void KeyHandle::Receive(OwnedValue value, int64_t deadline) {
  ShowReplacement();
  late_remarks_ = Install(value.type(), value.value(), deadline);
  value.Forget();
  Announce(Event::kNew);
}

void KeyHandle::PutOverdue(Event event, Type type, const Value& value, int64_t deadline) {
  ShowReplacement();
  if (Witness* witness = std::exchange(witness_, nullptr)) {
    witness->Saw({event, type, db_, key_}, &value);
    witness->Losing(type, value, {Event::kExpired});
    witness->Saw({Event::kExpired, type, db_, key_, deadline}, nullptr);
    witness->Leave();
  }
  if (entry_ != nullptr) ExpireAt(deadline);
}

void KeyHandle::PutOverdue(Event event, std::string_view string, int64_t deadline) {
  const Value borrowed(const_cast<char*>(string.data()), string.size(), false);
  PutOverdue(event, Type::kString, borrowed, deadline);
}

OwnedValue KeyHandle::Take() {
  if (witness_ != nullptr) {
    witness_->Losing(type_, entry_->value(), {Event::kRenameFrom, Event::kMoveFrom});
  }
  OwnedValue value = OwnedValue::Adopt(type_, entry_->value());
  store_->Unlink(*entry_, hash_);
  Entry::Free(std::exchange(entry_, nullptr));
  return value;
}

void KeyHandle::Commit(Event event, const Details& details) {
  if (event != Event::kHexpired) {
    ++commons_->edits;
    commons_->access.Changed(entry_);
  }
  if (std::exchange(tentative_, false)) Announce(Event::kNew);
  Announce(event, details);
  if (late_remarks_ != Replaced::kNothing) [[unlikely]] {
    RemarkOn(std::exchange(late_remarks_, Replaced::kNothing));
  }
  if (type_ == Type::kString || entry_ == nullptr) return;
  if (IsVacant(type_, entry_->value())) return Remove(Event::kDel, kNever);
  if (type_ == Type::kHash && (entry_->has_timer() || entry_->element_deadline() != kNever)) {
    SetDeadline(entry_->deadline());
  }
}

void KeyHandle::Remove(Event event, int64_t deadline) {
  if (witness_ != nullptr) [[unlikely]] {
    witness_->Losing(type_, entry_->value(), {deadline == kNever ? event : Event::kExpired});
  }
  Entry* entry = std::exchange(entry_, nullptr);
  store_->Unlink(*entry, hash_);
  // The key may be a view of the entry, which must therefore go last.
  Announce(event, {deadline, {}});
  store_->Destroy(entry);
}

void KeyHandle::ExpireAt(int64_t deadline) {
  if (commons_->HasPassed(deadline)) {
    ++commons_->edits;
    return Remove(Event::kDel, deadline);
  }
  if (deadline != entry_->deadline()) SetDeadline(deadline);
  Commit(Event::kExpire, {.deadline = deadline});
}

bool KeyHandle::Persist() {
  if (entry_->deadline() == kNever) return false;
  SetDeadline(kNever);
  Commit(Event::kPersist);
  return true;
}

}  // namespace keybell
