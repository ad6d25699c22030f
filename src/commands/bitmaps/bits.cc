#include <algorithm>
#include <vector>

#include "commands/bitmaps/bit_offset.h"
#include "commands/bitmaps/commands.h"
#include "commands/effects.h"
#include "commands/room.h"
#include "commands/string_growth.h"
#include "engine/call.h"
#include "types/bitmap.h"
#include "types/string.h"

namespace keybell {
namespace {

// The arguments `start end [BYTE | BIT]`. Negative indexes count from the end.
struct Span {
  // Unlike a list's range, one that ends before the string selects its first byte or bit.
  std::optional<BitRange> In(std::string_view bytes) const {
    const auto size = static_cast<int64_t>(bytes.size() * 8 / unit);
    const auto resolve = [size](int64_t at) {
      return at < 0 ? std::max<int64_t>(at + size, 0) : at;
    };
    const int64_t first = resolve(start);
    const int64_t last = std::min(resolve(end), size - 1);
    if (first > last) return std::nullopt;
    return BitRange{first * unit, (last + 1) * unit - 1};
  }

  int64_t start = 0;
  int64_t end = -1;
  uint64_t unit = 8;
};

Result<uint64_t> ToUnit(std::string_view word) {
  if (EqualsIgnoringCase(word, "byte")) return 8;
  if (EqualsIgnoringCase(word, "bit")) return 1;
  return Error(kSyntaxError);
}

// SETBIT key offset 0|1
Status SetBit(Call& call) {
  KB_TRY(const uint64_t offset, ToBitOffset(call, call.args[2]));
  KB_TRY(const bool bit,
         ToIntegerIn(call.args[3], 0, 1, "ERR bit is not an integer or out of range"));
  KB_TRY(auto string, call.db.EditOrCreate<String>(call.key()));

  const bool old_bit = BitAt(string->view(), offset);
  if (bit != old_bit || offset / 8 >= string->size()) {
    KB_TRY(CheckRoomToGrow(call, string->size(), offset / 8 + 1));
    const std::span<char> bytes = string->Extend(offset / 8 + 1);
    if (bit != old_bit) FlipBit(bytes, offset);
    string.Commit(Event::kSetbit);
  }
  return call.reply.Integer(old_bit);
}

// GETBIT key offset
Status GetBit(Call& call) {
  KB_TRY(const uint64_t offset, ToBitOffset(call, call.args[2]));
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  return call.reply.Integer(string && BitAt(string->view(), offset));
}

// BITCOUNT key [start end [BYTE | BIT]]
Status BitCount(Call& call) {
  Span span;
  const Args bounds = call.args_from(2);
  if (bounds.size() == 1 || bounds.size() > 3) return Error(kSyntaxError);
  if (!bounds.empty()) {
    KB_TRY(span.start, ToInteger(bounds[0]));
    KB_TRY(span.end, ToInteger(bounds[1]));
  }
  if (bounds.size() == 3) {
    KB_TRY(span.unit, ToUnit(bounds[2]));
  }
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  if (!string || (span.start < 0 && span.start > span.end)) return call.reply.Integer(0);

  const std::optional<BitRange> range = span.In(string->view());
  return call.reply.Integer(range ? CountBits(string->view(), *range) : 0);
}

// BITPOS key 0|1 [start [end [BYTE | BIT]]]
Status BitPosition(Call& call) {
  KB_TRY(const int64_t bit, ToInteger(call.args[2]));
  if (bit != 0 && bit != 1) return Error("ERR The bit argument must be 1 or 0.");
  Span span;
  const Args bounds = call.args_from(3);
  const bool has_end = bounds.size() >= 2;
  if (bounds.size() > 3) return Error(kSyntaxError);
  if (!bounds.empty()) {
    KB_TRY(span.start, ToInteger(bounds[0]));
  }
  if (bounds.size() == 3) {
    KB_TRY(span.unit, ToUnit(bounds[2]));
  }
  if (has_end) {
    KB_TRY(span.end, ToInteger(bounds[1]));
  }
  KB_TRY(const auto string, call.db.Read<String>(call.key()));
  if (!string) return call.reply.Integer(bit == 1 ? -1 : 0);

  const std::optional<BitRange> range = span.In(string->view());
  if (!range) return call.reply.Integer(-1);
  if (const auto found = FindBit(string->view(), *range, bit == 1))
    return call.reply.Integer(*found);
  // Without an end, the search goes on into the clear bits that follow every string.
  return call.reply.Integer(bit == 0 && !has_end ? static_cast<int64_t>(range->last + 1) : -1);
}

Result<BitOperator> ToOperator(std::string_view word, size_t sources) {
  struct Named {
    std::string_view name;
    BitOperator op;
    bool needs_two = false;
  };
  static constexpr Named kOperators[] = {
      {"AND", BitOperator::kAnd},
      {"OR", BitOperator::kOr},
      {"XOR", BitOperator::kXor},
      {"NOT", BitOperator::kNot},
      {"ONE", BitOperator::kExactlyOne},
      {"DIFF", BitOperator::kOnlyFirst, true},
      {"DIFF1", BitOperator::kOnlyOthers, true},
      {"ANDOR", BitOperator::kFirstAndOthers, true},
  };
  for (const auto& [name, op, needs_two] : kOperators) {
    if (!EqualsIgnoringCase(word, name)) continue;
    if (op == BitOperator::kNot && sources != 1) {
      return Error("ERR BITOP NOT must be called with a single source key.");
    }
    if (needs_two && sources < 2) {
      return Error("ERR BITOP {} must be called with at least two source keys.", name);
    }
    return op;
  }
  return Error(kSyntaxError);
}

// Valkey has only these.
bool IsClassic(BitOperator op) {
  using enum BitOperator;
  return op == kAnd || op == kOr || op == kXor || op == kNot;
}

// BITOP operator destination key [key ...]
Status BitOperation(Call& call) {
  const Args keys = call.args_from(3);
  KB_TRY(const BitOperator op, ToOperator(call.args[1], keys.size()));
  std::vector<std::string_view> sources;
  sources.reserve(keys.size());
  size_t size = 0;
  for (const std::string_view key : keys) {
    KB_TRY(const auto source, call.db.Read<String>(key));
    sources.push_back(source ? source->view() : std::string_view());
    size = std::max(size, sources.back().size());
  }

  if (size > 0) {
    // A result that is logged whole is copied twice on its way into the journal.
    const size_t copies = !IsClassic(op) && call.logging() ? 3 : 1;
    if (!IsReplayed(call)) KB_TRY(CheckIsFree(copies * size));
    OwnedValue result(Type::kString);
    CombineBits(op, sources, String(result.value()).ExtendForOverwrite(size));
    if (!IsClassic(op)) call.LogAs({"SET", call.args[2], String(result.value()).view()});
    KB_TRY(StoreIfFits(call, call.args[2], std::move(result), Event::kSet));
  } else if (KeyHandle destination = call.db.Open(call.args[2])) {
    destination.Delete();
    call.LogAs({"DEL", call.args[2]});
  }
  return call.reply.Integer(size);
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"setbit", SetBit, 4, kWrite | kDenyOom | kBrief, {Key(1, kRW | kAccess | kUpdate)},
     {Event::kSetbit}, "Sets or clears one bit of a string, and gives its old value.", 2},
    {"getbit", GetBit, 3, kReadOnly | kFast, {Key(1, kRO | kAccess)}, {},
     "Gives one bit of a string.", 2},
    {"bitcount", BitCount, -2, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Counts the set bits of a string, or of a part of it."},
    {"bitpos", BitPosition, -3, kReadOnly, {Key(1, kRO | kAccess)}, {},
     "Finds the first set or clear bit of a string, or of a part of it."},
    {"bitop", BitOperation, -4, kWrite | kDenyOom,
     {Key(2, kOW | kUpdate), Keys(3, -1, kRO | kAccess)}, {Event::kSet, Event::kDel},
     "Combines strings bit by bit into another key."},
};
// clang-format on

}  // namespace

void AddBitCommands(CommandTable& table) { table.Add(Group::kBitmap, kRows); }

}  // namespace keybell
