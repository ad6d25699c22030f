#include "commands/streams/stream_arguments.h"

#include <cerrno>
#include <cstdlib>
#include <string>

namespace keybell {
namespace {

constexpr size_t kLongestId = 127;

// Redis takes what strtoull does, such as a plus sign, except for a negative number.
std::optional<uint64_t> ParseIdPart(std::string_view text) {
  if (const auto number = ParseInteger(text)) {
    return *number < 0 ? std::nullopt : std::optional<uint64_t>(*number);
  }
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const uint64_t number = std::strtoull(terminated.c_str(), &end, 10);
  if (errno != 0 || end == terminated.c_str() || *end != '\0') return std::nullopt;
  return number;
}

bool IsExclusive(std::string_view text) { return text.size() > 1 && text[0] == '('; }

}  // namespace

std::optional<StreamId> ParseStreamId(std::string_view text, uint64_t missing_sequence) {
  if (text.size() > kLongestId) return std::nullopt;
  const size_t dash = text.find('-');
  const auto time = ParseIdPart(text.substr(0, dash));
  const auto sequence = dash == text.npos ? missing_sequence : ParseIdPart(text.substr(dash + 1));
  if (!time || !sequence) return std::nullopt;
  return StreamId{*time, *sequence};
}

Result<StreamId> ToStreamId(std::string_view text, uint64_t missing_sequence) {
  if (const auto id = ParseStreamId(text, missing_sequence)) return *id;
  return Error("ERR Invalid stream ID specified as stream command argument");
}

Result<std::vector<StreamId>> ToStreamIds(Args texts) {
  std::vector<StreamId> ids(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    KB_TRY(ids[i], ToStreamId(texts[i]));
  }
  return ids;
}

Result<StreamId> ToStreamIdOrExtreme(std::string_view text, uint64_t missing_sequence) {
  if (text == "-") return StreamId();
  if (text == "+") return StreamId::Max();
  return ToStreamId(text, missing_sequence);
}

Result<StreamId> ToIntervalStart(std::string_view text) {
  if (!IsExclusive(text)) return ToStreamIdOrExtreme(text);
  KB_TRY(const StreamId excluded, ToStreamId(text.substr(1)));
  if (const auto id = excluded.Next()) return *id;
  return Error("ERR invalid start ID for the interval");
}

Result<StreamId> ToIntervalEnd(std::string_view text) {
  if (!IsExclusive(text)) return ToStreamIdOrExtreme(text, UINT64_MAX);
  KB_TRY(const StreamId excluded, ToStreamId(text.substr(1), UINT64_MAX));
  if (const auto id = excluded.Previous()) return *id;
  return Error("ERR invalid end ID for the interval");
}

bool AcceptReferences(ArgReader& reader, std::optional<References>& references) {
  if (references) return false;
  if (reader.Accept("keepref")) {
    references = References::kKeep;
  } else if (reader.Accept("delref")) {
    references = References::kDelete;
  } else if (reader.Accept("acked")) {
    references = References::kRespect;
  }
  return references.has_value();
}

Status SubcommandSyntaxError(const Call& call) {
  return UnknownUse(ToUpper(call.args[0]), call.args[1]);
}

}  // namespace keybell
