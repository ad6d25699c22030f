#include "storage/replayer.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace keybell {
namespace {

// Redis logs these, but they change nothing that Keybell holds.
bool IsHarmless(Args args) {
  const auto is = [&](std::string_view name) { return EqualsIgnoringCase(args[0], name); };
  return is("script") || is("xcfgset") || is("xidmprecord") || is("pfdebug");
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
  constexpr size_t kShown = 100;
  return Error("cannot replay {}{}: {}", Quote(args[0].substr(0, kShown)),
               args.size() > 1 ? " on " + Quote(args[1].substr(0, kShown)) : "", cause);
}

}  // namespace

Status Replayer::Check(const Command* command, Args args) {
  if (IsHarmless(args)) return Ok();
  if (command == nullptr) return Refusal(args, "Keybell has no such command");
  // Neither a file nor a primary may configure or stop the server.
  const uint32_t fitting = command->group == Group::kScripting ? kWrite : kWrite | kReadOnly;
  if (command->Has(fitting) || command->name == "select" || command->name == "ping") return Ok();
  return Refusal(args, "it has no place in a log");
}

Status Replayer::Run(const Command* command, Args args) {
  if (IsHarmless(args)) return Ok();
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
