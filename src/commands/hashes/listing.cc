#include "commands/hashes/commands.h"
#include "commands/pick_elements.h"
#include "commands/scan_request.h"
#include "engine/call.h"
#include "types/hash.h"

namespace keybell {
namespace {

// HGETALL key
Status ListAll(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  if (!hash) return call.reply.Map(0);
  call.reply.Map(hash->size());
  hash->ForEach([&](const Field& field) {
    call.reply.Bulk(field.name);
    call.reply.Bulk(field.value);
  });
  return Ok();
}

// HKEYS key
// HVALS key
template <std::string_view Field::* kPart>
Status List(Call& call) {
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  if (!hash) return call.reply.Array(0);
  call.reply.Array(hash->size());
  hash->ForEach([&](const Field& field) { call.reply.Bulk(field.*kPart); });
  return Ok();
}

// HSCAN key cursor [MATCH pattern] [COUNT count] [NOVALUES]
Status Scan(Call& call) {
  const auto offer = [](ScanRequest& scan, const Field& field) {
    if (!scan.Matches(field.name)) return;
    scan.Add(field.name);
    if (scan.with_values()) scan.Add(field.value);
  };
  return ScanCollection<Hash>(call, ScanRequest::Extra::kNoValues, offer);
}

Status PickSeveral(Call& call) {
  KB_TRY(const PickCount picks, ToPickCount(call.args[2]));
  KB_TRY(const bool with_values, AsksForPairs(call, picks, "withvalues"));
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  if (!hash) return call.reply.Array(0);

  const auto name_of = [](const Field& field) { return field.name; };
  const auto measure = [&](Random& random) {
    size_t bytes = 0;
    PickElements(*hash, picks, random, name_of, [&](const Field& field) {
      bytes += field.name.size() + (with_values ? field.value.size() : 0);
    });
    return bytes;
  };
  KB_TRY(CheckPickedSize(call, picks, hash->value(), measure));

  const bool nested = with_values && call.reply.resp3();
  call.reply.Array(PickedCount(picks, hash->size()) * (with_values && !nested ? 2 : 1));
  PickElements(*hash, picks, call.random(), name_of, [&](const Field& field) {
    if (nested) call.reply.Array(2);
    call.reply.Bulk(field.name);
    if (with_values) call.reply.Bulk(field.value);
  });
  return Ok();
}

// HRANDFIELD key [count [WITHVALUES]]
Status Pick(Call& call) {
  if (call.args.size() > 2) return PickSeveral(call);
  KB_TRY(const auto hash, call.db.Read<Hash>(call.key()));
  return hash ? call.reply.Bulk(hash->Sample(call.random()).name) : call.reply.Null();
}

constexpr KeySpec kHash = Key(1, kRO | kAccess);

// clang-format off
constexpr CommandRow kRows[] = {
    {"hgetall", ListAll, 2, kReadOnly, {kHash}, {},
     "Lists a hash's fields with their values."},
    {"hkeys", List<&Field::name>, 2, kReadOnly, {kHash}, {},
     "Lists the names of a hash's fields."},
    {"hvals", List<&Field::value>, 2, kReadOnly, {kHash}, {},
     "Lists the values of a hash's fields."},
    {"hscan", Scan, -3, kReadOnly, {kHash}, {},
     "Lists a hash's fields, a few at a time."},
    {"hrandfield", Pick, -2, kReadOnly, {kHash}, {},
     "Gives random fields of a hash."},
};
// clang-format on

}  // namespace

void AddFieldListingCommands(CommandTable& table) { table.Add(Group::kHash, kRows); }

}  // namespace keybell
