#include "feeds/changed_values.h"

#include <algorithm>
#include <unordered_map>

#include "base/numbers.h"
#include "types/hash.h"
#include "types/list.h"
#include "types/set.h"
#include "types/sorted_set.h"
#include "types/string.h"

namespace keybell {
namespace {

// An empty element counts too, so that the limit also bounds their number.
size_t SizeOf(size_t name_size, size_t content_size) {
  return std::max<size_t>(1, name_size + content_size);
}

template <typename Item>
void Empty(BufferVector<Item>& items) {
  constexpr size_t kMostKept = 64 * kKiB;
  items.clear();
  if (items.capacity() * sizeof(Item) > kMostKept) items.shrink_to_fit();
}

}  // namespace

void ChangedValues::Side::Add(std::string_view name, std::string_view content, size_t limit,
                              size_t added_before) {
  size += type == Type::kString ? content.size() : SizeOf(name.size(), content.size());
  if (size > limit) return;
  const size_t start = bytes.size();
  elements.push_back({start, name.size(), content.size(), added_before});
  bytes.resize(start + name.size() + content.size());
  CopyTo(CopyTo(bytes.data() + start, name), content);
}

std::string_view ChangedValues::Side::NameOf(const Element& element) const {
  return {bytes.data() + element.start, element.name_size};
}

std::string_view ChangedValues::Side::ContentOf(const Element& element) const {
  return {bytes.data() + element.start + element.name_size, element.content_size};
}

void ChangedValues::Side::AppendTo(RecordFields fields) {
  if (type == Type::kString) {
    fields.Add(label, string);
    return;
  }
  size_t room = 0;
  for (const Element& element : elements) room += label.size() + kMaxNumberSize + element.name_size;
  field_names.resize(room + elements.size());
  char* end = field_names.data();
  int64_t index = 0;
  for (const Element& element : elements) {
    char* const start = end;
    end = CopyTo(CopyTo(end, label), ".");
    end = type == Type::kList ? WriteInteger(end, index++) : CopyTo(end, NameOf(element));
    fields.Add(std::string_view(start, end), ContentOf(element));
  }
}

void ChangedValues::Side::Clear() {
  type.reset();
  size = 0;
  if (elements.empty() && bytes.empty()) return;
  Empty(bytes);
  Empty(elements);
  Empty(field_names);
}

void ChangedValues::Fill(Side& side, Type type, const Value& value) const {
  side.Clear();
  side.type = type;
  const auto add = [&](std::string_view name, std::string_view content) {
    side.Add(name, content, limit_);
  };
  if (type == Type::kString) {
    add({}, String(value).view());
    side.string = {side.bytes.data(), side.bytes.size()};
  } else if (IsVacant(type, value)) {
    return;
  } else if (type == Type::kHash) {
    Hash(value).ForEach([&](const Field& field) { add(field.name, field.value); });
  } else if (type == Type::kSet) {
    Set(value).ForEach([&](std::string_view member) { add(member, {}); });
  } else if (type == Type::kSortedSet) {
    SortedSet(value).ForEach([&](ScoredMember each) { add(each.name, NumberText(each.score)); });
  } else if (type == Type::kList) {
    const List list(value);
    List::Reader reader = list.Read(End::kFront);
    for (size_t left = list.size(); left > 0; --left) add({}, reader.Next());
  }
}

void ChangedValues::SetNew(Type type, const Value& value) {
  if (type != Type::kString) return Fill(new_, type, value);
  new_.type = type;
  new_.string = String(value).view();
  new_.size = new_.string.size();
}

// What this same command has added may yet turn out not to count.
void ChangedValues::Removed(std::string_view name, std::string_view content) {
  old_.Add(name, content, limit_ + std::min(new_.size, SIZE_MAX - limit_), new_.elements.size());
}

// Never more than the command's own arguments, and all are needed to find repeats.
void ChangedValues::Added(std::string_view name, std::string_view content) {
  new_.Add(name, content, SIZE_MAX);
}

void ChangedValues::Finish(Type type) {
  const bool edited = !old_.type && !new_.type;
  if (edited && type != Type::kList && old_.size > 0 && new_.elements.size() > 1) DropRepeats();
  // A string's sides come whole, so one without a type is absent.
  if (type == Type::kString) return;
  old_.type = old_.type.value_or(type);
  new_.type = new_.type.value_or(type);
}

// A command can write one name twice, and what lay between was never to be seen.
void ChangedValues::DropRepeats() {
  struct Writes {
    size_t first;
    size_t last;
  };
  std::unordered_map<std::string_view, Writes> writes;
  for (size_t i = 0; i < new_.elements.size(); ++i) {
    const Element& added = new_.elements[i];
    writes.try_emplace(new_.NameOf(added), Writes{i}).first->second.last = i;
  }
  if (writes.size() == new_.elements.size()) return;

  const auto drop = [](Side& side, const auto& is_passing) {
    size_t kept = 0;
    for (size_t i = 0; i < side.elements.size(); ++i) {
      const Element element = side.elements[i];
      if (!is_passing(element, i)) {
        side.elements[kept++] = element;
      } else {
        side.size -= SizeOf(element.name_size, element.content_size);
      }
    }
    side.elements.resize(kept);
  };
  drop(old_, [&](const Element& removed, size_t /*index*/) {
    const auto found = writes.find(old_.NameOf(removed));
    return found != writes.end() && found->second.first < removed.added_before;
  });
  drop(new_, [&](const Element& added, size_t index) {
    return writes.at(new_.NameOf(added)).last != index;
  });
}

void ChangedValues::AppendTo(RecordFields fields, const FeedDefinition& feed) {
  const size_t size = (feed.wants_new() ? new_.size : 0) + (feed.wants_old() ? old_.size : 0);
  if (size > feed.max_value) {
    omitted_ = std::to_string(size);
    fields.Add("omitted", omitted_);
    return;
  }
  if (feed.wants_new()) new_.AppendTo(fields);
  if (feed.wants_old()) old_.AppendTo(fields);
}

void ChangedValues::Clear() {
  old_.Clear();
  new_.Clear();
}

}  // namespace keybell
