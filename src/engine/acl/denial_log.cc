#include "engine/acl/denial_log.h"

#include <algorithm>

#include "engine/engine.h"

namespace keybell {
namespace {

// Clients choose these texts, some before they have logged in.
constexpr size_t kLongestName = 1024;
constexpr size_t kLongestClient = 4096;

constexpr size_t kEntriesCompared = 10;
constexpr int64_t kGroupedMillis = 60'000;

struct ReasonNames {
  std::string_view in_log;
  std::string_view in_info;
};
constexpr ReasonNames kReasons[] = {{},
                                    {"command", "acl_access_denied_cmd"},
                                    {"key", "acl_access_denied_key"},
                                    {"channel", "acl_access_denied_channel"},
                                    {"auth", "acl_access_denied_auth"},
                                    {"tls-cert", "acl_access_denied_tls_cert"}};

}  // namespace

DenialLog::DenialLog(Engine& engine) : clock_(engine.clock()) {
  engine.settings().Add({"acllog-max-len", IntegerValue(max_size_, 0, INT64_MAX),
                         "The most entries that ACL LOG keeps."});
  engine.info().Add("Stats", [this](InfoWriter& out) {
    for (size_t i = 1; i < counts_.size(); ++i) out.Field(kReasons[i].in_info, counts_[i]);
  });
  engine.info().OnReset([this] { counts_ = {}; });
}

int64_t DenialLog::Now() const { return clock_.WallMicros() / kMicrosPerMilli; }

void DenialLog::Add(const Denial& denial, std::string_view context, std::string_view user,
                    std::string_view client) {
  ++counts_[static_cast<size_t>(denial.reason)];
  const std::string_view object = denial.object->substr(0, kLongestName);
  user = user.substr(0, kLongestName);
  const int64_t now = Now();
  const auto end = std::next(entries_.begin(), std::min(entries_.size(), kEntriesCompared));
  const auto same = std::find_if(entries_.begin(), end, [&](const Entry& entry) {
    return entry.reason == denial.reason && entry.context == context && entry.object == object &&
           entry.user == user && now - entry.updated_at <= kGroupedMillis;
  });
  if (same == end) {
    entries_.push_front(
        {denial.reason, context, std::string(object), std::string(user), next_id_++, now});
  } else {
    entries_.splice(entries_.begin(), entries_, same);
  }
  Entry& entry = entries_.front();
  ++entry.count;
  entry.updated_at = now;
  entry.client = client.substr(0, kLongestClient);
  while (std::ssize(entries_) > max_size_) entries_.pop_back();
}

void DenialLog::Write(Reply reply, size_t count) const {
  count = std::min(count, entries_.size());
  const auto text = [&reply](std::string_view name, std::string_view value) {
    reply.Bulk(name);
    reply.Bulk(value);
  };
  const auto number = [&reply](std::string_view name, int64_t value) {
    reply.Bulk(name);
    reply.Integer(value);
  };
  reply.Array(count);
  for (auto entry = entries_.begin(); count-- > 0; ++entry) {
    reply.Map(10);
    number("count", entry->count);
    text("reason", kReasons[static_cast<size_t>(entry->reason)].in_log);
    text("context", entry->context);
    text("object", entry->object);
    text("username", entry->user);
    reply.Bulk("age-seconds");
    reply.Double(static_cast<double>(Now() - entry->updated_at) / 1000);
    text("client-info", entry->client);
    number("entry-id", entry->id);
    number("timestamp-created", entry->created_at);
    number("timestamp-last-updated", entry->updated_at);
  }
}

}  // namespace keybell
