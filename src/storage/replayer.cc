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

// The words of an XADD without its IDMP or IDMPAUTO option. None if it has neither.
std::vector<std::string_view> WithoutIdempotence(Args args) {
  for (size_t at = 2; at < args.size(); ++at) {
    const auto is = [&](std::string_view name) { return EqualsIgnoringCase(args[at], name); };
    if (is("idmp") || is("idmpauto")) {
      const Args rest = args.subspan(std::min<size_t>(args.size(), at + (is("idmp") ? 3 : 2)));
      const Args before = args.first(at);
      std::vector<std::string_view> words(before.begin(), before.end());
      words.insert(words.end(), rest.begin(), rest.end());
      return words;
    }
    if (is("maxlen") || is("minid") || is("limit")) {
      ++at;
      if (at < args.size() && (is("=") || is("~"))) ++at;
    } else if (!is("nomkstream") && !is("keepref") && !is("delref") && !is("acked")) {
      break;
    }
  }
  return {};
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
  const std::vector<std::string_view> stripped = WithoutIdempotence(args);
  if (stripped.empty()) return Invoke(*command, args);
  if (!command->Accepts(stripped.size())) return Refusal(args, "it has too few arguments");
  return Invoke(*command, stripped);
}

Status Replayer::Invoke(const Command& command, Args args) {
  const Status ran = engine_.Replay(client_, command, args);
  client_.output.Consume(client_.output.size());
  return ran.ok() ? Ok() : Refusal(args, ran.message());
}

}  // namespace keybell
