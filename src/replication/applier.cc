#include "replication/applier.h"

#include <algorithm>

#include "base/text.h"
#include "engine/blocking.h"
#include "engine/silence.h"
#include "feeds/notes.h"
#include "types/hash.h"

namespace keybell {
namespace {

constexpr size_t kBatchSize = 64;

void EndSilence(Keyspace& keyspace) {
  if (keyspace.observers().muted()) keyspace.observers().Mute(false);
}

// An inline command would not be read back from the log.
void Keep(Journal& journal, int db, Args args, std::string_view encoded) {
  encoded.starts_with('*') ? journal.Repeat(db, encoded) : journal.Append(db, args);
}

}  // namespace

Applier::Applier(Engine& engine, Backlog& backlog)
    : engine_(engine),
      backlog_(backlog),
      replayer_(engine),
      multi_(engine.commands().Find("multi")),
      exec_(engine.commands().Find("exec")),
      ping_(engine.commands().Find("ping")),
      select_(engine.commands().Find("select")),
      del_(engine.commands().Find("del")),
      hdel_(engine.commands().Find("hdel")),
      publish_(engine.commands().Find("publish")),
      spublish_(engine.commands().Find("spublish")) {
  replayer_.client().role = Client::Role::kPrimary;
}

void Applier::Restart(const Client& link, bool from_keybell) {
  replayer_.client().peer = link.peer;
  parser_.Restart();
  scanned_ = 0;
  question_ = Question::kNone;
  torn_ = met_foreign_feed_ = false;
  from_keybell_ = from_keybell;
}

// Adds the words of the first command, and gives its size, which is 0 until it is whole.
Result<size_t> Applier::Parse(std::string_view input) {
  if (input.empty()) return 0;
  // The primary may have a higher proto-max-bulk-len.
  const RequestParser::Parsed parsed = parser_.Parse(input, {UINT32_MAX, true}, words_);
  if (parsed.outcome == RequestParser::Outcome::kComplete) return parsed.size;
  if (parsed.outcome == RequestParser::Outcome::kIncomplete) return 0;
  return Error("it sent what is no command: {}", parser_.error());
}

// Looks at each command only once, however many reads the transaction takes.
Result<bool> Applier::TransactionHasArrived(std::string_view input) {
  for (;;) {
    words_.Clear();
    KB_TRY(const size_t size, Parse(input.substr(scanned_)));
    if (size == 0) return false;
    scanned_ += size;
    if (!words_.words.empty() && EqualsIgnoringCase(words_.words[0], "exec")) return true;
  }
}

Status Applier::Gather(std::string_view input) {
  steps_.clear();
  if (scanned_ > 0) {
    KB_TRY(const bool arrived, TransactionHasArrived(input));
    if (!arrived) return Ok();
  }
  words_.Clear();
  scanned_ = 0;
  for (bool open = false; open || steps_.size() < kBatchSize;) {
    const size_t first = words_.words.size();
    KB_TRY(const size_t size, Parse(input));
    if (size == 0) break;
    const size_t count = words_.words.size() - first;
    if (count == 1)
      open = !EqualsIgnoringCase(words_.words[first], "exec") &&
             (open || EqualsIgnoringCase(words_.words[first], "multi"));
    steps_.push_back({input.substr(0, size), count, !open});
    input.remove_prefix(size);
  }
  for (; !steps_.empty() && !steps_.back().ends_unit; steps_.pop_back()) {
    scanned_ += steps_.back().encoded.size();
  }
  return Ok();
}

Status Applier::Apply(InputBuffer& input) {
  Keyspace& keyspace = engine_.keyspace();
  for (;;) {
    KB_TRY(Gather(input.view()));
    if (steps_.empty()) return Ok();
    size_t applied = 0;
    keyspace.ReadClock();
    keyspace.KeepOverdue(true);
    Status outcome = ApplyGathered(applied);
    EndSilence(keyspace);
    keyspace.KeepOverdue(false);
    engine_.journal().Settle();
    backlog_.Append(input.view().substr(0, applied));
    input.Consume(applied);
    KB_TRY(std::move(outcome));
  }
}

Status Applier::ApplyGathered(size_t& applied) {
  requests_.clear();
  const std::string_view* word = words_.words.data();
  for (const Step& step : steps_) {
    const Args args(std::exchange(word, word + step.words), step.words);
    requests_.push_back({&replayer_.client(), args,
                         args.empty() ? nullptr : engine_.commands().ResolveLogged(args)});
  }
  prefetcher_.Warm(requests_, engine_.keyspace());

  for (size_t first = 0, end = 0; first < steps_.size(); first = end) {
    do {
      KB_TRY(Check(requests_[end]));
    } while (!steps_[end++].ends_unit);
    const uint64_t position = engine_.journal().position();
    const uint64_t edits = engine_.keyspace().edits();
    const int db_before = db();
    size_t size = 0;
    cause_ = Event::kDel;
    for (size_t i = first; i < end; ++i) {
      if (Status ran = Run(requests_[i], steps_[i].encoded); !ran.ok()) [[unlikely]] {
        torn_ = engine_.keyspace().edits() != edits || engine_.journal().position() != position;
        engine_.journal().DropUnit();
        set_db(db_before);
        return ran;
      }
      size += steps_[i].encoded.size();
    }
    engine_.journal().EndUnit();
    EndSilence(engine_.keyspace());
    applied += size;
    if (engine_.blocking().has_ready()) ServeBlocked();
  }
  return Ok();
}

// Before the next unit can take away what they wait for. Their commands are no primary's.
void Applier::ServeBlocked() {
  engine_.keyspace().KeepOverdue(false);
  engine_.journal().Settle();
  engine_.blocking().ServeReady();
  engine_.journal().EndUnit();
  engine_.keyspace().KeepOverdue(true);
}

Status Applier::Check(const Request& request) {
  const Command* command = request.command;
  if (request.args.empty() || (command != nullptr && command->Has(kWrite))) return Ok();
  if (command == ping_ && !from_keybell_ && IsDefinitionNote(request.args.back())) {
    met_foreign_feed_ = true;
    return Error("it passes on a feed, which to itself is a plain stream");
  }
  if (command == multi_ || command == exec_ || command == publish_ || command == spublish_ ||
      EqualsIgnoringCase(request.args[0], "replconf")) {
    return Ok();
  }
  return Replayer::Check(command, request.args);
}

Status Applier::Run(const Request& request, std::string_view encoded) {
  const auto& [client, args, command, ran] = request;
  if (args.empty() || command == multi_ || command == exec_) return Ok();
  if (command == ping_) return RunPing(args, encoded);
  if (command == publish_ || command == spublish_) return replayer_.Invoke(*command, args);
  if (EqualsIgnoringCase(args[0], "replconf")) {
    if (args.size() == 3 && EqualsIgnoringCase(args[1], "getack")) {
      question_ = std::max(question_, args[2] == "fsync" ? Question::kSynced : Question::kApplied);
    }
    return Ok();
  }

  // The journal hears of these two by their events.
  if (command == hdel_ && cause_ == Event::kHexpired) return DeleteFields(args);
  if (command == del_ && (cause_ == Event::kExpired || cause_ == Event::kEvicted)) {
    KeyspaceStats& stats = engine_.keyspace().stats();
    for (const std::string_view name : args.subspan(1)) {
      KeyHandle key = engine_.keyspace().db(db()).Open(name);
      if (!key) continue;
      key.Delete(cause_);
      ++(cause_ == Event::kExpired ? stats.expired_keys : stats.evicted_keys);
    }
    return Ok();
  }

  KB_TRY(replayer_.Run(command, args));
  if (command != select_) Keep(engine_.journal(), db(), args, encoded);
  return Ok();
}

Status Applier::RunPing(Args args, std::string_view encoded) {
  if (args.size() < 2) return Ok();
  if (const auto cause = Journal::CauseIn(args[1])) {
    cause_ = *cause;
    return Ok();
  }
  if (args[1] == kSilenceNote) engine_.keyspace().observers().Mute(true);
  KB_TRY(replayer_.Run(ping_, args));
  Keep(engine_.journal(), db(), args, encoded);
  return Ok();
}

Status Applier::DeleteFields(Args args) {
  Keyspace& keyspace = engine_.keyspace();
  KB_TRY(auto hash, keyspace.db(db()).Edit<Hash>(args[1]));
  size_t removed = 0;
  for (const std::string_view name : args.subspan(2)) {
    if (!hash || !hash->Erase(name)) continue;
    keyspace.observers().AddElement(name);
    ++removed;
  }
  if (removed == 0) return Ok();
  keyspace.stats().expired_elements += removed;
  keyspace.CountEdit();
  hash.Commit(Event::kHexpired);
  return Ok();
}

}  // namespace keybell
