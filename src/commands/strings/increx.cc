#include <algorithm>
#include <limits>

#include "commands/effects.h"
#include "commands/strings/commands.h"
#include "commands/strings/options.h"
#include "engine/call.h"
#include "types/string.h"

namespace keybell {
namespace {

// The two kinds of counter. A `Sum` of two numbers can be compared with the bounds.

struct Integers {
  using Number = int64_t;
  using Sum = __int128_t;
  static constexpr Event kEvent = Event::kIncrby;
  static constexpr std::string_view kNoun = "an integer or out of range";
  static constexpr std::string_view kTooFar = "ERR applied increment would overflow";

  static std::optional<Number> Parse(std::string_view text) { return ParseInteger(text); }
  static NumberText Format(Number number) { return NumberText(number); }
  static void Write(Reply reply, Number number) { reply.Integer(number); }
};

struct Floats {
  using Number = long double;
  using Sum = long double;
  static constexpr Event kEvent = Event::kIncrbyfloat;
  static constexpr std::string_view kNoun = "a valid float";
  static constexpr std::string_view kTooFar = "ERR applied increment would be Infinity";

  static std::optional<Number> Parse(std::string_view text) { return ParseLongDouble(text); }
  static std::string Format(Number number) { return FormatFixed(number); }
  static void Write(Reply reply, Number number) {
    const std::string text = Format(number);
    reply.resp3() ? reply.Encoded(fmt::format(",{}\r\n", text)) : reply.Bulk(text);
  }
};

template <typename Kind>
constexpr auto kLowest = std::numeric_limits<typename Kind::Number>::lowest();
template <typename Kind>
constexpr auto kHighest = std::numeric_limits<typename Kind::Number>::max();

template <typename Kind>
bool IsFinite(typename Kind::Sum sum) {
  return sum >= kLowest<Kind> && sum <= kHighest<Kind>;
}

template <typename Kind>
Result<typename Kind::Number> ToNumber(std::string_view what, std::optional<std::string_view> text,
                                       typename Kind::Number otherwise = 0) {
  if (!text) return otherwise;
  if (const auto number = Kind::Parse(*text)) return *number;
  return Error("ERR {} is not {}", what, Kind::kNoun);
}

struct Options {
  Status Read(Args args) {
    ArgReader reader(args);
    while (reader.more()) {
      const bool has_increment = by_integer || by_float;
      if (!has_increment && reader.Accept("byint", 1)) {
        KB_TRY(by_integer, ToNumber<Integers>("Increment", reader.Next()));
      } else if (!has_increment && reader.Accept("byfloat", 1)) {
        KB_TRY(by_float, ToNumber<Floats>("Increment", reader.Next()));
        if (!IsFinite<Floats>(*by_float)) return Error("ERR BYFLOAT increment cannot be Infinity");
      } else if (!lower_bound && reader.Accept("lbound", 1)) {
        lower_bound = reader.Next();
      } else if (!upper_bound && reader.Accept("ubound", 1)) {
        upper_bound = reader.Next();
      } else if (!saturate && reader.Accept("saturate")) {
        saturate = true;
      } else if (!only_first_deadline && reader.Accept("enx")) {
        only_first_deadline = true;
      } else if (expiry.given() || !expiry.Accept(reader, "persist")) {
        reader.Fail();
      }
      if (only_first_deadline && expiry.has_word()) reader.Fail();
    }
    return reader.Finish();
  }

  std::optional<int64_t> by_integer;
  std::optional<long double> by_float;
  std::optional<std::string_view> lower_bound;
  std::optional<std::string_view> upper_bound;
  bool saturate = false;
  DeadlineOption expiry;
  bool only_first_deadline = false;
};

void StoreCounter(const Call& call, Handle<String> counter, std::string_view text, Event event,
                  const Options& options, int64_t deadline) {
  if (options.only_first_deadline && counter.deadline() != kNever) deadline = kNever;
  if (!call.db.HasPassed(deadline)) {
    if (!counter) counter.Create();
    counter->Assign(text);
    counter.Commit(event);
  }
  KeyHandle key = std::move(counter).Untyped();
  if (call.db.HasPassed(deadline)) key.PutOverdue(event, text, deadline);
  if (options.expiry.has_word()) key.Persist();
  if (deadline != kNever && key) key.ExpireAt(deadline);
  LogString(call, call.key(), key);
}

template <typename Kind, typename Number = typename Kind::Number>
Status Add(Call& call, const Options& options, Number increment) {
  using Sum = typename Kind::Sum;
  KB_TRY(const Sum lowest, ToNumber<Kind>("LBOUND", options.lower_bound, kLowest<Kind>));
  KB_TRY(const Sum highest, ToNumber<Kind>("UBOUND", options.upper_bound, kHighest<Kind>));
  if (lowest > highest) return Error("ERR LBOUND can't be greater than UBOUND");
  if (options.only_first_deadline && !options.expiry.has_number()) {
    return Error("ERR ENX flag requires an expiration");
  }
  KB_TRY(const int64_t deadline, options.expiry.Deadline(call));

  KB_TRY(auto counter, call.db.Edit<String>(call.key()));
  KB_TRY(const Sum old, counter ? ToNumber<Kind>("value", counter->view()) : 0);
  if (!IsFinite<Kind>(old)) return Error("ERR value cannot be Infinity");
  const Sum sum = old + increment;
  const Sum bounded = std::clamp(sum, lowest, highest);
  const bool applies = options.saturate || (bounded == sum && IsFinite<Kind>(sum));
  const Sum value = applies ? bounded : old;
  if (!IsFinite<Kind>(value - old)) return Error(Kind::kTooFar);

  if (applies) {
    const auto text = Kind::Format(static_cast<Number>(value));
    StoreCounter(call, std::move(counter), text, Kind::kEvent, options, deadline);
  }
  call.reply.Array(2);
  Kind::Write(call.reply, static_cast<Number>(value));
  Kind::Write(call.reply, static_cast<Number>(value - old));
  return Ok();
}

// INCREX key [BYINT increment | BYFLOAT increment] [LBOUND lowest] [UBOUND highest] [SATURATE]
//        [EX seconds | PX milliseconds | EXAT time | PXAT time | PERSIST] [ENX]
Status IncrementWithOptions(Call& call) {
  Options options;
  KB_TRY(options.Read(call.args_from(2)));
  if (options.by_float) return Add<Floats>(call, options, *options.by_float);
  return Add<Integers>(call, options, options.by_integer.value_or(1));
}

// clang-format off
constexpr CommandRow kRows[] = {
    {"increx", IncrementWithOptions, -2, kWrite | kDenyOom | kFast,
     {Key(1, kRW | kAccess | kUpdate)},
     {Event::kIncrby, Event::kIncrbyfloat, Event::kExpire, Event::kPersist, Event::kDel},
     "Adds to a number within bounds, and sets or removes its deadline."},
};
// clang-format on

}  // namespace

void AddIncrexCommands(CommandTable& table) { table.Add(Group::kString, kRows); }

}  // namespace keybell
