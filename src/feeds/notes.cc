#include "feeds/notes.h"

#include "base/text.h"
#include "feeds/feed.h"

namespace keybell {
namespace {

std::string Start(std::string_view verb, const Feed& feed, std::string_view mark = kFeedsMark) {
  return fmt::format("{} {} {} {}", mark, verb, feed.db(), Quote(feed.name()));
}

std::string WithLosses(std::string_view verb, const Feed& feed) {
  return fmt::format("{} {} {}", Start(verb, feed), StreamIdText(feed.losses().last_trimmed).view(),
                     feed.losses().dropped);
}

}  // namespace

std::string DefinitionNote(const Feed& feed) {
  std::string note = WithLosses("define", feed);
  for (const std::string& word : feed.definition().Words()) note.append(" ").append(Quote(word));
  return note;
}

bool IsDefinitionNote(std::string_view note) {
  return note.starts_with(kFeedsMark) && note.substr(kFeedsMark.size()).starts_with(" define ");
}

std::string TrimNote(const Feed& feed) { return WithLosses("trim", feed); }

std::string DropNote(const Feed& feed) { return Start("drop", feed); }

std::string PartitionNote(const Feed& feed) {
  const Partition& partition = *feed.partition();
  return fmt::format("{} {} {} {} {} {}", Start("partition", feed, kPartitionsMark),
                     Quote(partition.feed), Quote(partition.id), partition.version, partition.floor,
                     partition.sealed_at);
}

}  // namespace keybell
