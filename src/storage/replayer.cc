#include "storage/replayer.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "types/hyperloglog.h"

namespace keybell {
namespace {

// The only forms of PFDEBUG that change a value.
bool MakesDense(Args args) {
  return args.size() == 3 && EqualsIgnoringCase(args[0], "pfdebug") &&
         (EqualsIgnoringCase(args[1], "todense") || EqualsIgnoringCase(args[1], "getreg"));
}

Status MakeDense(Database& db, std::string_view key) {
  KB_TRY(auto sketch, db.Edit<HyperLogLog>(key));
  HyperLogLog::Registers registers = {};
  if (!sketch || !sketch->well_formed() || !sketch->MergeInto(registers)) {
    return Error("{} is no HyperLogLog", Quote(key));
  }
  const auto count = sketch->cached_count();
  sketch->RaiseTo(registers, true, 0);
  if (count) sketch->CacheCount(*count);
  // As for a cached count, the bytes change but not what they stand for.
  sketch.Commit(Event::kCountCached);
  return Ok();
}

// Redis logs these, but they change nothing that Keybell holds.
bool IsHarmless(Args args) {
  const auto is = [&](std::string_view name) { return EqualsIgnoringCase(args[0], name); };
  return is("script") || is("xcfgset") || is("xidmprecord") || (is("pfdebug") && !MakesDense(args));
}

struct Idempotence {
  size_t start = 0;  // of the words of IDMP or IDMPAUTO; 0 without either
  size_t end = 0;
  // Redis passes on a producer's retry, which added nothing, with the * that it came with.
  bool is_retry = false;
};

Idempotence IdempotenceOf(Args xadd) {
  Idempotence found;
  for (size_t at = 2; at < xadd.size(); ++at) {
    const auto is = [&](std::string_view name) { return EqualsIgnoringCase(xadd[at], name); };
    if (is("idmp") || is("idmpauto")) {
      found = {at, std::min<size_t>(xadd.size(), at + (is("idmp") ? 3 : 2))};
      at = found.end - 1;
    } else if (is("maxlen") || is("minid") || is("limit")) {
      ++at;
      if (at < xadd.size() && (is("=") || is("~"))) ++at;
    } else if (!is("nomkstream") && !is("keepref") && !is("delref") && !is("acked")) {
      found.is_retry = is("*");
      break;
    }
  }
  return found;
}

Status Refusal(Args args, std::string_view cause) {
  return Error("cannot replay {}{}: {}", QuoteStart(args[0]),
               args.size() > 1 ? " on " + QuoteStart(args[1]) : "", cause);
}

}  // namespace

Status Replayer::Check(const Command* command, Args args) {
  if (IsHarmless(args) || MakesDense(args)) return Ok();
  if (command == nullptr) return Refusal(args, "Keybell has no such command");
  // Neither a file nor a primary may configure or stop the server.
  const uint32_t fitting = command->group == Group::kScripting ? kWrite : kWrite | kReadOnly;
  if (command->Has(fitting) || command->name == "select" || command->name == "ping") return Ok();
  return Refusal(args, "it has no place in a log");
}

Status Replayer::Run(const Command* command, Args args) {
  if (IsHarmless(args)) return Ok();
  if (command == nullptr && MakesDense(args)) {
    const Status made = MakeDense(engine_.keyspace().db(client_.db), args[2]);
    engine_.keyspace().observers().TakeRaised();
    return made.ok() ? Ok() : Refusal(args, made.message());
  }
  if (command == nullptr || !command->Has(kWrite)) KB_TRY(Check(command, args));
  if (command->name == "ping" && args.size() > 1) return engine_.ApplyNote(client_.db, args[1]);
  if (command->name != "xadd") return Invoke(*command, args);
  const auto [start, end, is_retry] = IdempotenceOf(args);
  if (start == 0) return Invoke(*command, args);
  if (is_retry) return Ok();
  std::vector<std::string_view> stripped(args.begin(), args.begin() + start);
  stripped.insert(stripped.end(), args.begin() + end, args.end());
  if (!command->Accepts(stripped.size())) return Refusal(args, "it has too few arguments");
  return Invoke(*command, stripped);
}

Status Replayer::Invoke(const Command& command, Args args) {
  const Status ran = engine_.Replay(client_, command, args);
  client_.output.Consume(client_.output.size());
  return ran.ok() ? Ok() : Refusal(args, ran.message());
}

}  // namespace keybell
