#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "engine/vetting_annex.h"
#include "feeds/catalog.h"

namespace keybell {

// Keeps the feeds' definitions with the data, and keeps feeds from doing without a log unasked.
class StoredFeeds final : private VettingAnnex {
 public:
  // `loading` is called when other data is about to be loaded.
  StoredFeeds(Engine& engine, FeedCatalog& catalog, std::function<void()> loading);

  // Whether this server may have feeds. An error names `what` as the one that needs the log.
  Status CheckLog(std::string_view what) const;
  // Whether what has been acknowledged or read survives a power cut.
  bool durable() const;

 private:
  void SaveFields(Fields& fields) const override;
  Status Vet(const Fields& fields, std::span<const std::string> libraries) const override;
  Status LoadFields(const Fields& fields) override;
  Result<bool> ApplyNote(int db, std::string_view note) override;
  Status CheckLoaded() override;
  void BeforeForeignWrite() override;
  void Discard() override;

  Status Apply(std::string_view note);
  Status Define(int db, std::string_view name, Args options);
  std::string SettingOf(std::string_view name) const;

  Engine& engine_;
  FeedCatalog& catalog_;
  std::function<void()> loading_;
  bool may_lack_log_ = false;
};

}  // namespace keybell
