#include "feeds/editor.h"

#include <memory>
#include <utility>

#include "base/hash.h"
#include "engine/engine.h"
#include "feeds/adoption.h"
#include "feeds/notes.h"
#include "feeds/recorder.h"
#include "feeds/unsynced.h"

namespace keybell {

void FeedEditor::Log(const Feed& feed, std::initializer_list<std::string_view> effect) {
  commons_.engine.journal().Append(feed.db(), Args(effect));
}

// A feed raises no events, but is watched, tracked and waited for like any stream.
void FeedEditor::Commit(const Feed& feed, Event event) {
  Keyspace& keyspace = commons_.engine.keyspace();
  keyspace.CountEdit();
  commons_.engine.journal().Settle();
  keyspace.observers().Relay({event, Type::kStream, feed.db(), feed.name()});
  commons_.unsynced.Add(HashBytes(feed.name()));
}

Result<Feed*> FeedEditor::Add(int db, std::string_view name, FeedDefinition definition) {
  Database& database = commons_.engine.keyspace().db(db);
  const Entry* existing = database.Peek(name);
  if (existing != nullptr) KB_TRY(CheckAdoptable(*existing));

  Feed& feed = catalog_.Define(db, name, std::move(definition));
  if (existing == nullptr) {
    OwnedValue stream(Type::kStream);
    Value value = stream.value();
    Stream(value).Start();
    database.Open(name).Put(std::move(stream));
    // No one command makes an empty stream.
    Log(feed, {"XGROUP", "CREATE", name, "", "0", "MKSTREAM"});
    Log(feed, {"XGROUP", "DESTROY", name, ""});
  } else {
    Adopt(commons_.engine.journal(), feed);
  }
  return &Introduce(feed);
}

Feed& FeedEditor::Resume(int db, std::string_view name, FeedDefinition definition,
                         Feed::Losses losses) {
  Feed& feed = catalog_.Define(db, name, std::move(definition));
  feed.RestoreLosses(losses);
  return Introduce(feed);
}

Feed& FeedEditor::Introduce(Feed& feed) {
  feed.Edit().records().KeepTight();
  Log(feed, {"PING", DefinitionNote(feed)});
  Commit(feed, Event::kXgroupCreate);
  return feed;
}

void FeedEditor::Redefine(Feed& feed, FeedDefinition definition) {
  if (definition.Words() == feed.definition().Words()) return;
  recorder_.ExpireOverdue(feed.db());
  catalog_.Define(feed.db(), feed.name(), std::move(definition));
  Log(feed, {"PING", DefinitionNote(feed)});
  Commit(feed, Event::kXgroupCreate);
}

void FeedEditor::AddGroups(Feed& feed, std::span<const std::string_view> groups) {
  bool adds_one = false;
  for (const std::string_view group : groups) {
    if (feed.stream().FindGroup(group) != nullptr) continue;
    feed.Edit().AddGroup(group);
    Log(feed, {"XGROUP", "CREATE", feed.name(), group, "0"});
    adds_one = true;
  }
  if (!adds_one) return;
  feed.GroupsChanged();
  Commit(feed, Event::kXgroupCreate);
}

void FeedEditor::SetPartition(Feed& feed, Partition partition) {
  if (feed.partition() == partition) return;
  catalog_.SetPartition(feed, std::move(partition));
  Log(feed, {"PING", PartitionNote(feed)});
  commons_.engine.keyspace().CountEdit();
  commons_.engine.journal().Settle();
}

void FeedEditor::Drop(Feed& feed) {
  Database& database = commons_.engine.keyspace().db(feed.db());
  Log(feed, {"PING", DropNote(feed)});
  Log(feed, {"DEL", feed.name()});
  OwnedValue stream = database.Open(feed.name()).Take();
  database.store().Discard(std::unique_ptr<Object>(&stream.value().object()));
  stream.Forget();
  Commit(feed, Event::kDel);
  catalog_.Remove(feed);
}

void FeedEditor::Disown(Feed& feed) {
  Log(feed, {"PING", DropNote(feed)});
  catalog_.Remove(feed);
}

}  // namespace keybell
