// Boost.JSON is slow to compile, so it stays in this file.
#include "cluster/etcd/messages.h"

#include <algorithm>
#include <boost/json/src.hpp>
#include <optional>
#include <span>
#include <utility>

#include "base/numbers.h"
#include "http/encodings.h"

namespace keybell::cluster::etcd {
namespace {

namespace json = boost::json;

std::string Base64(std::string_view bytes) {
  http::Buffer text;
  http::AppendBase64(text, bytes);
  return std::string(text.view());
}

std::string Key(std::string_view prefix, std::string_view key) {
  return Base64(std::string(prefix).append(key));
}

json::object WholePrefix(std::string_view prefix) {
  std::string end(prefix);
  ++end.back();
  return {{"key", Base64(prefix)}, {"range_end", Base64(end)}};
}

std::string OneField(std::string_view name, json::value value) {
  json::object object;
  object[name] = std::move(value);
  return json::serialize(object);
}

json::object Operation(std::string_view prefix, const Etcd::Transaction::Write& write) {
  json::object fields;
  fields["key"] = Key(prefix, write.key);
  if (write.value) {
    fields["value"] = Base64(*write.value);
    fields["lease"] = std::to_string(write.lease);
  }
  json::object operation;
  operation[write.value ? "request_put" : "request_delete_range"] = std::move(fields);
  return operation;
}

// The fields of a JSON object. One that is absent reads as empty. So does one of the wrong type,
// which also sets `malformed`.
class Reader {
 public:
  Reader(const json::value* value, bool& malformed)
      : object_(value != nullptr ? value->if_object() : nullptr), malformed_(malformed) {
    malformed_ |= value != nullptr && object_ == nullptr;
  }

  const json::value* Find(std::string_view name) const {
    const json::value* value = object_ != nullptr ? object_->if_contains(name) : nullptr;
    return value == nullptr || value->is_null() ? nullptr : value;
  }
  Reader Object(std::string_view name) const { return {Find(name), malformed_}; }
  Reader Of(const json::value& value) const { return {&value, malformed_}; }

  std::span<const json::value> List(std::string_view name) const {
    const json::value* value = Find(name, json::kind::array);
    if (value == nullptr) return {};
    return {value->get_array().data(), value->get_array().size()};
  }
  bool Flag(std::string_view name) const {
    const json::value* value = Find(name, json::kind::bool_);
    return value != nullptr && value->get_bool();
  }
  std::string_view Text(std::string_view name) const {
    const json::value* value = Find(name, json::kind::string);
    return value != nullptr ? std::string_view(value->get_string()) : std::string_view();
  }
  std::string Bytes(std::string_view name) const {
    if (Text(name).empty()) return {};
    std::optional<std::string> bytes = http::DecodeBase64(Text(name));
    malformed_ |= !bytes;
    return std::move(bytes).value_or("");
  }
  int64_t Number(std::string_view name) const {
    const json::value* value = Find(name);
    if (value == nullptr) return 0;
    const auto number = value->is_int64() ? value->get_int64() : ParseInteger(Text(name));
    malformed_ |= !number;
    return number.value_or(0);
  }
  // One that is safe to add to and to multiply.
  int64_t Count(std::string_view name, int64_t most = INT64_MAX / 2) const {
    const int64_t number = Number(name);
    Require(number >= 0 && number <= most);
    return number;
  }
  void Require(bool holds) const { malformed_ |= !holds; }

 private:
  const json::value* Find(std::string_view name, json::kind kind) const {
    const json::value* value = Find(name);
    if (value == nullptr || value->kind() == kind) return value;
    malformed_ = true;
    return nullptr;
  }

  const json::object* object_;
  bool& malformed_;
};

std::string Shortened(std::string_view cause) {
  constexpr size_t kLongest = 200;
  return std::string(cause.substr(0, kLongest));
}

// Versions of etcd differ in the codes of some errors, so those go by their texts, as in its own
// client.
Answer ReadError(const Reader& error) {
  using enum Answer::Outcome;
  // gRPC's codes for what any member would say.
  constexpr int64_t kInvalidArgument = 3, kNotFound = 5, kPermissionDenied = 7,
                    kFailedPrecondition = 9, kOutOfRange = 11;
  constexpr int64_t kRefusals[] = {kInvalidArgument, kNotFound, kPermissionDenied,
                                   kFailedPrecondition, kOutOfRange};
  constexpr std::pair<std::string_view, Answer::Outcome> kByText[] = {
      {"invalid auth token", kNeedsLogin},
      {"user name is empty", kNeedsLogin},
      {"revision of auth store is old", kNeedsLogin},
      {"revision in header is old", kNeedsLogin},
      {"authentication is not enabled", kNeedsNoLogin},
      {"requested lease not found", kNoSuchLease},
      {"database space exceeded", kRefused},
  };
  const std::string_view cause = error.Text("message");
  error.Require(!cause.empty());
  for (const auto& [text, outcome] : kByText) {
    if (cause.ends_with(text)) return {outcome, Shortened(cause)};
  }
  const int64_t code = error.Number(error.Find("grpc_code") != nullptr ? "grpc_code" : "code");
  return {std::ranges::count(kRefusals, code) > 0 ? kRefused : kMemberFailed, Shortened(cause)};
}

Change ReadChange(std::string_view prefix, const Reader& pair, bool deleted) {
  Change change{pair.Bytes("key"),
                {pair.Bytes("value"), pair.Count("mod_revision"), pair.Number("lease")},
                deleted};
  pair.Require(change.key.starts_with(prefix) && change.record.revision > 0);
  change.key.erase(0, prefix.size());
  return change;
}

Answer ReadResult(std::string_view prefix, const Reader& result) {
  constexpr int64_t kLongestLease = 9'000'000'000;  // etcd's own limit
  constexpr size_t kLongestToken = 8192;
  result.Require(result.Find("header") != nullptr);
  const Reader header = result.Object("header");
  Answer answer{
      .cause = Shortened(result.Text("cancel_reason")),
      .cluster_id = Shortened(header.Text("cluster_id")),
      .revision = header.Count("revision"),
      .count = result.Count("count"),
      .succeeded = result.Flag("succeeded"),
      .lease = {result.Number("ID"), std::clamp<int64_t>(result.Number("TTL"), 0, kLongestLease)},
      .token = std::string(result.Text("token")),
      .cancelled = result.Flag("canceled"),
      .compacted = result.Count("compact_revision") != 0};
  // It goes into a header.
  result.Require(answer.token.size() <= kLongestToken &&
                 std::ranges::all_of(answer.token, [](char c) { return c > ' ' && c <= '~'; }));
  // Neither a page of a range nor a fragment of a revision is ever asked for.
  result.Require(!result.Flag("more") && !result.Flag("fragment"));
  for (const json::value& pair : result.List("kvs")) {
    answer.changes.push_back(ReadChange(prefix, result.Of(pair), false));
  }
  for (const json::value& item : result.List("events")) {
    const Reader event = result.Of(item);
    answer.changes.push_back(
        ReadChange(prefix, event.Object("kv"), event.Text("type") == "DELETE"));
  }
  return answer;
}

// A stream wraps both its results and its errors.
Answer ReadAnswer(std::string_view prefix, const Reader& whole) {
  if (whole.Find("message") != nullptr) return ReadError(whole);
  if (whole.Find("error") != nullptr) return ReadError(whole.Object("error"));
  return ReadResult(prefix, whole.Find("result") != nullptr ? whole.Object("result") : whole);
}

}  // namespace

Request LoginRequest(std::string_view user, std::string_view password) {
  return {"/v3/auth/authenticate",
          json::serialize(json::object{{"name", user}, {"password", password}})};
}

Request ReadRequest(std::string_view prefix, int64_t after) {
  json::object range = WholePrefix(prefix);
  range["min_mod_revision"] = std::to_string(after + 1);
  return {"/v3/kv/range", json::serialize(range)};
}

Request WatchRequest(std::string_view prefix, int64_t after) {
  json::object range = WholePrefix(prefix);
  range["start_revision"] = std::to_string(after + 1);
  return {"/v3/watch", OneField("create_request", std::move(range))};
}

Request CommitRequest(std::string_view prefix, const Etcd::Transaction& transaction) {
  json::array conditions;
  for (const auto& [key, revision] : transaction.conditions) {
    conditions.push_back(json::object{{"key", Key(prefix, key)},
                                      {"target", "MOD"},
                                      {"result", "EQUAL"},
                                      {"mod_revision", std::to_string(revision)}});
  }
  json::array operations;
  for (const auto& write : transaction.writes) operations.push_back(Operation(prefix, write));
  // With no operation at all, a member would answer from its own copy, however old that is.
  if (operations.empty()) {
    json::object read;
    read["request_range"] = json::object{{"key", Base64(prefix)}, {"count_only", true}};
    operations.push_back(std::move(read));
  }
  json::object whole;
  whole["compare"] = std::move(conditions);
  whole["success"] = std::move(operations);
  return {"/v3/kv/txn", json::serialize(whole), transaction.writes.empty()};
}

Request GrantRequest(int64_t seconds) {
  return {"/v3/lease/grant", OneField("TTL", json::string(std::to_string(seconds)))};
}

Request RenewRequest(int64_t lease) {
  return {"/v3/lease/keepalive", OneField("ID", json::string(std::to_string(lease)))};
}

Request RevokeRequest(int64_t lease) {
  return {"/v3/lease/revoke", OneField("ID", json::string(std::to_string(lease)))};
}

Result<Answer> ParseAnswer(std::string_view prefix, std::string_view text) {
  json::parser parser;
  boost::system::error_code error;
  // A renewal is a stream too, in which only the first value counts.
  parser.write_some(text.data(), text.size(), error);
  if (error) return Error("its answer is not JSON");
  const json::value whole = parser.release();
  bool malformed = false;
  Answer answer = ReadAnswer(prefix, Reader(&whole, malformed));
  if (malformed) return Error("its answer is not one of etcd's");
  return answer;
}

}  // namespace keybell::cluster::etcd
