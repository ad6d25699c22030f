#pragma once

#include <cstddef>
#include <span>

#include "resp/reply.h"
#include "types/stream_records.h"

namespace keybell {

struct Call;

inline Replied ReplyId(Reply reply, StreamId id) { return reply.Bulk(StreamIdText(id).view()); }

inline Replied ReplyIds(Reply reply, std::span<const StreamId> ids) {
  reply.Array(ids.size());
  for (const StreamId id : ids) ReplyId(reply, id);
  return {};
}

// An array of the ID, the fields, and `extra` elements that the caller adds.
Replied ReplyRecord(Reply reply, const StreamRecord& record, size_t extra = 0);
Replied ReplyRecords(Reply reply, const StreamRecords::Range& range);

// The reply of XREAD and XREADGROUP, which names only the streams that have something to give.
class StreamsReply {
 public:
  StreamsReply(const Call& call, size_t key_count);

  bool empty() const { return count_ == 0; }
  // It has passed the limit on output, so nothing of it will be sent.
  bool overflowed() const { return aside_.overflowed(); }
  // Returns where that stream's array of records goes.
  Reply Add(std::string_view key);
  Replied Finish();

 private:
  void WriteHeader();

  Reply reply_;
  OutputQueue aside_;
  size_t count_ = 0;
  bool direct_;
};

}  // namespace keybell
