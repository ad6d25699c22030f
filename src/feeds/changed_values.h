#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer_vector.h"
#include "feeds/definition.h"
#include "feeds/record_fields.h"
#include "types/value.h"

namespace keybell {

// What one change removed and what it wrote, as the fields of a record.
class ChangedValues final : public ElementLog {
 public:
  // Of what is removed or comes as a whole, nothing beyond `limit` bytes is kept, only counted.
  void set_limit(size_t limit) { limit_ = limit; }

  // These two replace what their side holds.
  void SetOld(Type type, const Value& value) { Fill(old_, type, value); }
  // The value must stay until Clear.
  void SetNew(Type type, const Value& value);
  void Removed(std::string_view name, std::string_view content) override;
  void Added(std::string_view name, std::string_view content) override;

  // Call once the change to a key of this type is complete, before AppendTo.
  void Finish(Type type);
  // Adds what the feed carries. The views last until Clear.
  void AppendTo(RecordFields fields, const FeedDefinition& feed);
  void Clear();

 private:
  struct Element {
    size_t start;  // of its name, which its content follows
    size_t name_size;
    size_t content_size;
    size_t added_before;
  };
  struct Side {
    void Add(std::string_view name, std::string_view content, size_t limit,
             size_t added_before = 0);
    std::string_view NameOf(const Element& element) const;
    std::string_view ContentOf(const Element& element) const;
    void AppendTo(RecordFields fields);
    void Clear();

    std::string_view label;
    std::optional<Type> type;
    BufferVector<char> bytes;
    BufferVector<Element> elements;
    BufferVector<char> field_names;
    std::string_view string;  // if that is the type
    size_t size = 0;
  };

  void DropRepeats();
  void Fill(Side& side, Type type, const Value& value) const;

  Side old_{"old"};
  Side new_{"value"};
  size_t limit_ = 0;
  std::string omitted_;
};

}  // namespace keybell
