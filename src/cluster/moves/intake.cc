#include "cluster/moves/intake.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/memory.h"
#include "base/text.h"
#include "cluster/moves/key_commands.h"
#include "engine/memory/memory_limit.h"
#include "engine/silence.h"
#include "script/shebang.h"
#include "types/string.h"

namespace keybell::cluster {
namespace {

constexpr std::string_view kKeyCommands[] = {
    "set",  "restore", "del",    "append",     "rpush",     "sadd",        "zadd",
    "hset", "xadd",    "xsetid", "hpexpireat", "pexpireat", "bf.loadchunk"};

constexpr std::string_view kNotOfAMove = "ERR the data has a command that is no part of this move";

// Asking the system takes time, so it is asked for this much at once.
constexpr size_t kMachineStep = 4 * kMiB;

Status CheckMachineRoom(size_t size) {
  constexpr size_t kKeptFree = 64 * kMiB;
  return size + kKeptFree <= AvailableMemory() ? Ok() : Error("OOM its machine has no memory left");
}

}  // namespace

Intake::Intake(Engine& engine, const SlotSet& slots) : engine_(engine), slots_(slots) {
  client_.in_transaction = true;  // so that nothing blocks
}

// The margin is for what a command takes beyond its size, such as a table that grows.
Status Intake::CheckRoom(size_t size) const {
  const size_t limit = engine_.memory_limit().limit();
  const size_t margin = 128 * kKiB + limit / 64;
  if (limit == 0 || DataMemory() + size + margin <= limit) return Ok();
  return Error("OOM the keys do not fit within its maxmemory, and a move evicts nothing");
}

bool Intake::AwaitsSnapshot() const {
  Database& db = engine_.keyspace().db(0);
  const Entry* entry = db.store().table().Find(last_key_);
  if (entry == nullptr || !entry->shape().boxed) return false;
  engine_.keyspace().observers().BeforeChange(db, *entry);
  return entry->value().object().freezer() != nullptr;
}

Status Intake::Take(std::string_view bytes) {
  KB_TRY(CheckRoom(input_.size() + bytes.size()));
  if (received_ % kMachineStep + bytes.size() >= kMachineStep) {
    KB_TRY(CheckMachineRoom(input_.size() + kMachineStep));
  }
  received_ += bytes.size();
  input_.Append(bytes);
  const Silence silence(engine_);
  while (!input_.empty()) {
    words_.Clear();
    const auto [outcome, size] = parser_.Parse(input_.view(), {UINT32_MAX, true}, words_);
    if (outcome == RequestParser::Outcome::kIncomplete) break;
    if (outcome != RequestParser::Outcome::kComplete) return Error(kNotOfAMove);
    KB_TRY(CheckRoom(size));
    KB_TRY(Apply(words_.words));
    input_.Consume(size);
  }
  return Ok();
}

Status Intake::Apply(Args words) {
  if (words.size() == 2 && words[0] == kLibraryWord) return AddLibrary(words[1]);
  if (words.size() < 2 || !slots_[SlotOf(words[1])]) return Error(kNotOfAMove);
  last_key_ = words[1];
  if (words.size() == 3 && words[0] == kReserveWord) return Reserve(words[1], words[2]);

  const Command* command = engine_.commands().ResolveLogged(words);
  if (command == nullptr ||
      std::ranges::find(kKeyCommands, command->name) == std::end(kKeyCommands) ||
      (command->name == "del" && words.size() > 2)) {
    return Error(kNotOfAMove);
  }
  const Status ran = Run(*command, words);
  return ran.ok() ? Ok() : Error("{}, for key {}", ran.message(), QuoteStart(words[1]));
}

Status Intake::Run(const Command& command, Args words) {
  Status ran = engine_.Replay(client_, command, words);
  client_.output.Consume(client_.output.size());
  if (ran.ok()) engine_.journal().Append(0, words);
  return ran;
}

// Or the string would be copied again and again as it grows.
Status Intake::Reserve(std::string_view key, std::string_view size_text) {
  KB_TRY(const int64_t size, ToIntegerIn(size_text, 1, UINT32_MAX));
  KB_TRY(CheckRoom(SizeClassOf(size)));
  if (static_cast<size_t>(size) >= kMachineStep) KB_TRY(CheckMachineRoom(size));
  KeyHandle handle = engine_.keyspace().db(0).Open(key);
  if (!handle || handle.entry().type() != Type::kString ||
      String(handle.entry().value()).size() > 0) {
    return Error(kNotOfAMove);
  }
  OwnedValue room(Type::kString);
  room.value().Box(std::make_unique<LongString>("", size));
  handle.Put(std::move(room), handle.deadline());
  return Ok();
}

Status Intake::AddLibrary(std::string_view code) {
  KB_TRY(const LibrarySource source, LibrarySource::Parse(code));
  bool present = false;
  for (const Annex* annex : engine_.annexes()) {
    annex->SaveLibraries([&](std::string_view own) {
      const Result<LibrarySource> other = LibrarySource::Parse(own);
      present |= other.ok() && other->name == source.name;
    });
  }
  if (present) return Ok();
  const std::string_view load[] = {"FUNCTION", "LOAD", code};
  const Status ran = Run(*engine_.commands().ResolveLogged(load), load);
  return ran.ok() ? Ok() : Error("{}, for library {}", ran.message(), Quote(source.name));
}

}  // namespace keybell::cluster
