#pragma once

#include <cstddef>

#include "resp/reply.h"
#include "types/scored_member.h"

namespace keybell {

// Writes an array of members: the header at once, and a member at each call.
class MemberWriter {
 public:
  enum class Form : uint8_t { kNames, kNamesAndScores, kPairs };

  MemberWriter(Reply& reply, size_t count, Form form) : reply_(reply), form_(form) {
    reply.Array(form == Form::kNamesAndScores ? 2 * count : count);
  }
  // The usual form, in which only RESP3 pairs a name with its score.
  MemberWriter(Reply& reply, size_t count, bool with_scores)
      : MemberWriter(reply, count, with_scores ? FormWithScores(reply) : Form::kNames) {}

  static Form FormWithScores(const Reply& reply) {
    return reply.resp3() ? Form::kPairs : Form::kNamesAndScores;
  }

  void operator()(ScoredMember member) const {
    if (form_ == Form::kPairs) reply_.Array(2);
    reply_.Bulk(member.name);
    if (form_ != Form::kNames) reply_.Double(member.score);
  }

 private:
  Reply& reply_;
  Form form_;
};

}  // namespace keybell
