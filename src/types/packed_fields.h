#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "types/boxed_hash.h"
#include "types/packed_records.h"

namespace keybell {

using PackedFields = PackedRecords<true>;

// Redis's defaults, so that whatever has an order there has it here.
inline constexpr size_t kMaxPackedFields = 512;
inline constexpr size_t kMaxPackedFieldSize = 64;  // of a name, and of a value

// Adds or replaces a field, if it fits. The record's value is the field's and then `trailer`.
// `old` is the record of that name, if there is one.
[[gnu::always_inline]] inline PutOutcome PutPacked(Value& packed,
                                                   const std::optional<PackedFields::Record>& old,
                                                   const Field& field,
                                                   std::string_view trailer = {}) {
  const PackedFields fields(packed);
  const size_t size = field.value.size() + trailer.size();
  if (field.name.size() > kMaxPackedFieldSize || field.value.size() > kMaxPackedFieldSize ||
      !fields.HasRoomFor(field.name.size(), size) || (!old && fields.size() == kMaxPackedFields)) {
    return PutOutcome::kNoRoom;
  }
  char* room = old ? PackedFields::ResizeValue(packed, *old, size)
                   : PackedFields::Append(packed, field.name, size);
  CopyTo(CopyTo(room, field.value), trailer);
  return old ? PutOutcome::kReplaced : PutOutcome::kAdded;
}

}  // namespace keybell
