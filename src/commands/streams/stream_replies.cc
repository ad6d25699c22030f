#include "commands/streams/stream_replies.h"

#include "engine/engine.h"

namespace keybell {

[[gnu::flatten]] Replied ReplyRecord(Reply reply, const StreamRecord& record, size_t extra) {
  reply.Array(2 + extra);
  ReplyId(reply, record.id());
  reply.Array(2 * record.field_count());
  record.ForEachField([&reply](std::string_view name, std::string_view value) {
    reply.Bulk(name);
    reply.Bulk(value);
  });
  return {};
}

Replied ReplyRecords(Reply reply, const StreamRecords::Range& range) {
  reply.Array(range.size);
  range.ForEach([reply](const StreamRecord& record) { ReplyRecord(reply, record); });
  return {};
}

StreamsReply::StreamsReply(const Call& call, size_t key_count)
    : reply_(call.reply), direct_(key_count == 1) {
  if (direct_) return;
  const bool is_normal = call.client.caller == nullptr && !call.client.subscribed;
  const size_t hard_limit = is_normal ? call.engine.clients().output_limits().normal.hard : 0;
  aside_.set_limit(call.engine.clients().OutputCeiling(hard_limit));
}

Reply StreamsReply::Add(std::string_view key) {
  ++count_;
  if (direct_) WriteHeader();
  Reply reply = direct_ ? reply_ : Reply(aside_, reply_.protocol());
  if (!reply.resp3()) reply.Array(2);
  reply.Bulk(key);
  return reply;
}

Replied StreamsReply::Finish() {
  if (empty()) return reply_.NullArray();
  if (direct_) return {};
  WriteHeader();
  return reply_.Encoded(aside_);
}

void StreamsReply::WriteHeader() { reply_.resp3() ? reply_.Map(count_) : reply_.Array(count_); }

}  // namespace keybell
