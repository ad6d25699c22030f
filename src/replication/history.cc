#include "replication/history.h"

#include <utility>

#include "base/numbers.h"
#include "base/text.h"
#include "storage/aux_fields.h"

namespace keybell {
namespace {

constexpr size_t kIdSize = 40;

}  // namespace

std::string NewReplicationId() { return (NewId() + NewId() + NewId()).substr(0, kIdSize); }

bool IsReplicationId(std::string_view text) {
  return text.size() == kIdSize &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::optional<Place> Place::Parse(std::string_view text) {
  const auto words = SplitWords(text);
  if (!words || words->size() != 3 || !IsReplicationId((*words)[0])) return std::nullopt;
  const auto offset = ParseInteger((*words)[1]);
  const auto db = ParseUnsigned((*words)[2]);
  if (!offset || *offset < 0 || !db || *db > INT32_MAX) return std::nullopt;
  return Place{(*words)[0], static_cast<uint64_t>(*offset), static_cast<int>(*db)};
}

std::string Place::Format() const { return fmt::format("{} {} {}", id, offset, db); }

void History::Begin(std::string id, uint64_t offset) {
  id_ = std::move(id);
  former_id_.clear();
  backlog_.Reset(offset);
  written_ = offset;
  active_ = true;
  diverged_ = false;
}

void History::Rename(std::string id) {
  former_id_ = std::exchange(id_, std::move(id));
  former_end_ = offset();
}

void History::Branch() {
  if (diverged_) return Forget();
  if (active_) Rename(NewReplicationId());
}

void History::ForgetAndCountFrom(uint64_t offset) {
  Begin(NewReplicationId(), offset);
  active_ = false;
}

bool History::Continues(std::string_view id, uint64_t offset) const {
  const bool known = id == id_ || (!id.empty() && id == former_id_ && offset <= former_end_);
  return active_ && known && offset >= backlog_.start() && offset <= backlog_.end();
}

// The protocol names the next byte, counting from 1.
void History::WriteInfo(InfoWriter& out, size_t backlog_size) const {
  out.Field("master_replid", id_);
  out.Field("master_replid2", former_id_.empty() ? std::string(kIdSize, '0') : former_id_);
  out.Field("master_repl_offset", offset());
  out.Field("second_repl_offset", former_id_.empty() ? -1 : static_cast<int64_t>(former_end_ + 1));
  out.Field("repl_backlog_active", int{active_});
  out.Field("repl_backlog_size", backlog_size);
  out.Field("repl_backlog_first_byte_offset", active_ ? backlog_.start() + 1 : 0);
  out.Field("repl_backlog_histlen", backlog_.end() - backlog_.start());
}

}  // namespace keybell
