#include "load/worker.h"

#include <utility>

#include "base/numbers.h"

namespace keybell::load {
namespace {

// Steps through a whole RESP2 reply. An element of another type than was asked for reads as empty.
class Elements {
 public:
  explicit Elements(std::string_view reply) : rest_(reply) {}

  uint64_t Header(char type) {
    const std::string_view line = FirstLine(rest_);
    if (!line.starts_with(type)) return 0;
    rest_.remove_prefix(line.size() + 2);
    return ParseUnsigned(line.substr(1)).value_or(0);
  }

  std::string_view Bulk() {
    if (!rest_.starts_with('$') || rest_.starts_with("$-")) return {};
    const uint64_t size = Header('$');
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(size + 2);
    return text;
  }

 private:
  std::string_view rest_;
};

Record ReadFields(Elements& elements) {
  Record record;
  for (uint64_t pairs = elements.Header('*') / 2; pairs > 0; --pairs) {
    const std::string_view name = elements.Bulk();
    const std::string_view content = elements.Bulk();
    if (name == "seq") record.seq = content;
    if (name == "event") record.event = content;
    if (name == "key") record.key = content;
    if (name == "value" || name == "old") record.value = content;
  }
  return record;
}

void AppendBulk(std::string& request, std::string_view text) {
  request.append("$").append(std::to_string(text.size())).append("\r\n");
  request.append(text).append("\r\n");
}

}  // namespace

Worker::Worker(Connection connection, int64_t number, AtEnd at_end)
    : connection_(std::move(connection)),
      read_(fmt::format("XREADGROUP GROUP workers worker{} COUNT 100 {}STREAMS feed >\r\n", number,
                        at_end == AtEnd::kBlock ? "BLOCK 0 " : "")) {}

Status Worker::Receive(const OnRecord& on_record) {
  return connection_.Receive([&](std::string_view reply) {
    return unacknowledged_ > 0 ? CheckAcknowledged(reply) : Take(reply, on_record);
  });
}

Status Worker::Take(std::string_view reply, const OnRecord& on_record) {
  stopped_ = FirstLine(reply) == "*-1";
  if (stopped_) return Ok();
  Elements elements(reply);
  if (elements.Header('*') == 1 && elements.Header('*') == 2 && elements.Bulk() == "feed") {
    unacknowledged_ = elements.Header('*');
  }
  if (unacknowledged_ == 0) return Error("XREADGROUP got {}, without records", FirstLine(reply));

  acknowledgement_ = fmt::format("*{}\r\n", 3 + unacknowledged_);
  for (const char* word : {"XACK", "feed", "workers"}) AppendBulk(acknowledgement_, word);
  for (uint64_t i = 0; i < unacknowledged_; ++i) {
    if (elements.Header('*') != 2) return Error("XREADGROUP got a malformed record");
    AppendBulk(acknowledgement_, elements.Bulk());
    KB_TRY(on_record(ReadFields(elements)));
  }
  return connection_.Send(acknowledgement_);
}

Status Worker::CheckAcknowledged(std::string_view reply) {
  if (Elements(reply).Header(':') != unacknowledged_) {
    return Error("XACK of {} records got {}", unacknowledged_, FirstLine(reply));
  }
  unacknowledged_ = 0;
  return AskForRecords();
}

}  // namespace keybell::load
