#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "engine/job.h"
#include "feeds/admission.h"
#include "feeds/catalog.h"
#include "feeds/editor.h"
#include "feeds/recorder.h"
#include "feeds/stored_feeds.h"
#include "feeds/unsynced.h"

namespace keybell {

class FeedAuthority;
class Notifications;

// Streams that the server fills with events, atomically with the writes. Without any, none of the
// hooks is on.
class Feeds final : private CommandWatcher {
 public:
  Feeds(Engine& engine, Notifications& notifications);

  FeedCatalog& catalog() { return catalog_; }
  Recorder& recorder() { return recorder_; }
  FeedEditor& editor() { return editor_; }
  const StoredFeeds& stored() const { return stored_; }
  // Null unless this server is part of a cluster.
  FeedAuthority* authority() const { return authority_; }
  void set_authority(FeedAuthority& authority) { authority_ = &authority; }
  // `spared` is called after a flush that has left a feed standing.
  void OnSpared(std::function<void()> spared) { recorder_.OnSpared(std::move(spared)); }
  // Call when this server, a replica so far, becomes a primary.
  void AfterPromotion();

 private:
  Status Check(const Call& call) override;
  void AfterCommand(const Call& call) override;

  void SwitchHooks();
  void AfterGroupsChange(const Call& call, Feed& feed);
  Wake Trim(const TimeSlice& slice);

  Engine& engine_;
  Unsynced unsynced_;
  FeedCommons commons_;
  FeedCatalog catalog_;
  Recorder recorder_;
  FeedEditor editor_{commons_, catalog_, recorder_};
  FeedAdmission admission_;
  StoredFeeds stored_;
  FeedAuthority* authority_ = nullptr;
  bool loading_ = true;
  uint64_t edits_before_command_ = 0;

  // The sweep over all feeds goes on at this one.
  std::pair<int, std::string> next_swept_;
  int64_t next_sweep_at_ = 0;
};

}  // namespace keybell
