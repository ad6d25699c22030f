#include <algorithm>
#include <vector>

#include "commands/bitmaps/bit_offset.h"
#include "commands/bitmaps/commands.h"
#include "commands/string_growth.h"
#include "engine/call.h"
#include "engine/key_positions.h"
#include "types/bit_field.h"
#include "types/string.h"

namespace keybell {
namespace {

enum class Verb : uint8_t { kGet, kSet, kIncrement };

struct Operation {
  Verb verb;
  Overflow overflow;
  BitField field;
  int64_t operand;
};

struct Program {
  std::vector<Operation> operations;
  // How long its writes need the string to be; 0 if it only reads.
  size_t reach = 0;
};

Result<Overflow> ToOverflow(std::string_view word) {
  if (EqualsIgnoringCase(word, "wrap")) return Overflow::kWrap;
  if (EqualsIgnoringCase(word, "sat")) return Overflow::kSaturate;
  if (EqualsIgnoringCase(word, "fail")) return Overflow::kFail;
  return Error("ERR Invalid OVERFLOW type specified");
}

// A type such as i8 or u16, and an offset in bits or, after a #, in fields of that type.
Result<BitField> ToField(const Call& call, std::string_view type, std::string_view offset) {
  constexpr std::string_view kBadType =
      "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but "
      "i64 is.";
  BitField field{.is_signed = type.starts_with('i')};
  if (!field.is_signed && !type.starts_with('u')) return Error(kBadType);
  KB_TRY(field.width, ToIntegerIn(type.substr(1), 1, field.is_signed ? 64 : 63, kBadType));
  KB_TRY(field.offset, offset.starts_with('#') ? ToBitOffset(call, offset.substr(1), field.width)
                                               : ToBitOffset(call, offset));
  return field;
}

Result<Program> ToProgram(const Call& call) {
  Program program;
  program.operations.reserve(call.args.size() / 3);
  Overflow overflow = Overflow::kWrap;
  ArgReader reader(call.args_from(2));
  const auto read = [&](Verb verb) {
    const Args place = reader.Next(2);
    const BitField field = reader.Take(ToField(call, place[0], place[1]));
    program.operations.push_back(
        {verb, overflow, field, verb == Verb::kGet ? 0 : reader.Integer()});
    if (verb != Verb::kGet) program.reach = std::max(program.reach, field.end());
  };
  while (reader.more()) {
    if (reader.Accept("get", 2)) {
      read(Verb::kGet);
    } else if (reader.Accept("set", 3)) {
      read(Verb::kSet);
    } else if (reader.Accept("incrby", 3)) {
      read(Verb::kIncrement);
    } else if (reader.Accept("overflow", 1)) {
      overflow = reader.Take(ToOverflow(reader.Next()));
    } else {
      reader.Fail();
    }
  }
  KB_TRY(reader.Finish());
  return program;
}

// What the field should hold after an operation, unless that fails.
std::optional<int64_t> Outcome(const Operation& operation, int64_t old_value) {
  const auto& [verb, overflow, field, operand] = operation;
  if (verb == Verb::kGet) return old_value;
  if (verb == Verb::kIncrement) return field.Fit(__int128_t{old_value} + operand, overflow);
  // To an unsigned field, a negative number is a very large one.
  if (!field.is_signed) return field.Fit(static_cast<uint64_t>(operand), overflow);
  return field.Fit(operand, overflow);
}

Status RunReads(Call& call, const Program& program) {
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  call.reply.Array(program.operations.size());
  for (const Operation& operation : program.operations) {
    call.reply.Integer(string ? operation.field.Read(string->view()) : 0);
  }
  return Ok();
}

// BITFIELD key [GET type offset | SET type offset value | INCRBY type offset increment |
//               OVERFLOW WRAP|SAT|FAIL] ...
Status EditBitFields(Call& call) {
  KB_TRY(const Program program, ToProgram(call));
  if (program.reach == 0) return RunReads(call, program);
  if (program.reach > call.max_string_size()) return Error(kBadBitOffset);
  KB_TRY(auto string, call.db.EditOrCreate<String>(call.key()));
  KB_TRY(CheckRoomToGrow(call, string->size(), program.reach));

  bool changed = program.reach > string->size();
  const std::span<char> bytes = string->Extend(program.reach);
  call.reply.Array(program.operations.size());
  for (const Operation& operation : program.operations) {
    const int64_t old_value = operation.field.Read(string->view());
    const std::optional<int64_t> value = Outcome(operation, old_value);
    if (!value) {
      call.reply.Null();
      continue;
    }
    if (*value != old_value) {
      operation.field.Write(bytes, *value);
      changed = true;
    }
    call.reply.Integer(operation.verb == Verb::kIncrement ? *value : old_value);
  }
  if (changed) string.Commit(Event::kSetbit);
  return Ok();
}

// BITFIELD_RO key [GET type offset] ...
Status ReadBitFields(Call& call) {
  KB_TRY(const Program program, ToProgram(call));
  if (program.reach > 0) return Error("ERR BITFIELD_RO only supports the GET subcommand");
  return RunReads(call, program);
}

int KeyFlagsOfBitField(Args args) {
  ArgReader reader(args.subspan(2));
  while (reader.more()) {
    if (reader.Accept("get", 2)) {
      reader.Next(2);
    } else if (reader.Accept("overflow", 1)) {
      reader.Next();
    } else {
      return kRW | kAccess | kUpdate;
    }
  }
  return kRO | kAccess;
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"bitfield", EditBitFields, -2, kWrite | kDenyOom | kBrief,
     {KeyWithOptions(1, kRW | kAccess | kUpdate, KeyFlagsOfBitField)}, {Event::kSetbit},
     "Reads, sets and increments integers of any width inside a string."},
    {"bitfield_ro", ReadBitFields, -2, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Reads integers of any width inside a string."},
};
// clang-format on

}  // namespace

void AddBitFieldCommands(CommandTable& table) { table.Add(Group::kBitmap, kRows); }

}  // namespace keybell
