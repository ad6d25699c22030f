#include "commands/sort/key_pattern.h"

#include "keyspace/slot_scans.h"
#include "types/hash.h"
#include "types/string.h"

namespace keybell {

KeyPattern::KeyPattern(std::string_view text) : prefix_(text.substr(0, text.find('*'))) {
  constexpr std::string_view kArrow = "->";
  has_star_ = prefix_.size() < text.size();
  if (!has_star_) return;
  suffix_ = text.substr(prefix_.size() + 1);
  const size_t arrow = suffix_.find(kArrow);
  if (arrow == std::string_view::npos) return;
  field_ = suffix_.substr(arrow + kArrow.size());
  if (!field_.empty()) suffix_ = suffix_.substr(0, arrow);
}

bool KeyPattern::StaysIn(Slot slot) const {
  if (!has_star_) return prefix_ == "#" || SlotOf(prefix_) == slot;
  return SlotOfPrefix(prefix_) == slot;
}

std::optional<std::string_view> KeyPattern::Find(Database& db, std::string_view element) {
  if (!has_star_) return prefix_ == "#" ? std::optional(element) : std::nullopt;
  const Entry* entry = db.Find(key_.assign(prefix_).append(element).append(suffix_));
  if (entry == nullptr || entry->type() != (field_.empty() ? Type::kString : Type::kHash)) {
    return std::nullopt;
  }
  if (field_.empty()) return String(entry->value()).view();
  return Hash(entry->value(), db.hidden_before()).Get(field_);
}

}  // namespace keybell
