#include "script/libraries.h"

#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace keybell {
namespace {

constexpr int64_t kLongestLoadMicros = 500 * kMicrosPerMilli;
// A library that was taken once must load again on a slower day.
constexpr int64_t kLongestReloadMicros = 60 * kMicrosPerSecond;

Status DoesNotLoad(std::string_view code, std::string_view cause) {
  return Error("the function library {} does not load: {}",
               QuoteStart(code.substr(0, code.find('\n'))), cause);
}

}  // namespace

Libraries::Libraries(Engine& engine, ScriptRunner& runner) : engine_(engine), runner_(runner) {
  engine.AddAnnex(*this);
}

const Function* Libraries::FindFunction(std::string_view name) const {
  auto found = functions_.find(name);
  if (found == functions_.end()) found = functions_.find(ToLower(name));
  return found == functions_.end() ? nullptr : found->second.function;
}

Result<Library> Libraries::Load(LibraryInterpreter& interpreter, std::string_view code,
                                bool stored) const {
  KB_TRY(const LibrarySource source, LibrarySource::Parse(code));
  const TimeSlice time(engine_.clock(), stored ? kLongestReloadMicros : kLongestLoadMicros);
  KB_TRY(auto functions, interpreter.Load(source.body, [&time] {
    return time.IsOver() ? Error("ERR FUNCTION LOAD timeout") : Ok();
  }));
  return Library{source.name, std::string(code), std::move(functions)};
}

Result<Libraries::ByName> Libraries::LoadAll(std::span<const std::string> codes, Policy policy) {
  const bool stored = engine_.keyspace().overdue() == Overdue::kKeep;
  ByName added;
  for (const std::string& code : codes) {
    KB_TRY(const LibrarySource source, LibrarySource::Parse(code));
    if (added.contains(source.name) ||
        (policy == Policy::kAppend && by_name_.contains(source.name))) {
      return Error("ERR Library '{}' already exists", source.name);
    }
    KB_TRY(Library library, Load(*interpreter_, code, stored));
    added.emplace(source.name, std::move(library));
  }
  KB_TRY(CheckNamesAreFree(added, policy));
  return added;
}

// As in Redis, names in one library may differ only in case. The first of them is the one called.
Status Libraries::CheckNamesAreFree(const ByName& added, Policy policy) const {
  std::map<std::string, const Library*> owners;
  for (const auto& [name, library] : added) {
    for (const Function& function : library.functions) {
      const std::string key = ToLower(function.name);
      const auto present = functions_.find(key);
      const bool taken = policy != Policy::kFlush && present != functions_.end() &&
                         !added.contains(present->second.library->name);
      if (taken || owners.emplace(key, &library).first->second != &library) {
        return Error("ERR Function {} already exists", function.name);
      }
    }
  }
  return Ok();
}

Status Libraries::Add(std::span<const std::string> codes, Policy policy) {
  if (!interpreter_) interpreter_ = std::make_unique<LibraryInterpreter>(runner_);
  Result<ByName> added = LoadAll(codes, policy);
  if (!added.ok() && sandbox().TakeRanOut() && !by_name_.empty()) {
    Reload();
    added = LoadAll(codes, policy);
  }
  if (added.ok()) {
    while (policy == Policy::kFlush && !by_name_.empty()) Remove(by_name_.begin()->first);
    for (const auto& [name, library] : *added) Remove(name);
    while (!added->empty()) Insert(added->extract(added->begin()));
  }
  if (sandbox().TakeRanOut() || sandbox().HasMuchGarbage()) sandbox().Collect();
  return std::move(added).status();
}

void Libraries::Tidy() {
  const bool ran_out = sandbox().TakeRanOut();
  if (!ran_out && !sandbox().HasMuchGarbage()) return;
  sandbox().Collect();
  // Variables that end just short of the limit leave no room either.
  if (sandbox().memory() > sandbox().memory_limit() / (ran_out ? 2 : 1)) Reload();
}

// Changes nothing unless all of them load.
void Libraries::Reload() {
  auto interpreter = std::make_unique<LibraryInterpreter>(runner_);
  ByName loaded;
  for (const auto& [name, library] : by_name_) {
    Result<Library> fresh = Load(*interpreter, library.code, true);
    if (!fresh.ok()) return;
    loaded.emplace(name, std::move(*fresh));
  }
  Log(LogLevel::kWarning,
      "Functions reached lua-memory-limit, so all libraries were loaded afresh");
  Clear();
  interpreter_ = std::move(interpreter);
  while (!loaded.empty()) Insert(loaded.extract(loaded.begin()));
}

void Libraries::Insert(ByName::node_type library) {
  const Library& inserted = by_name_.insert(std::move(library)).position->second;
  for (const Function& function : inserted.functions) {
    functions_.emplace(ToLower(function.name), Entry{&inserted, &function});
  }
  function_count_ += inserted.functions.size();
}

bool Libraries::Remove(std::string_view name) {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return false;
  for (const Function& function : found->second.functions) functions_.erase(ToLower(function.name));
  function_count_ -= found->second.functions.size();
  by_name_.erase(found);
  return true;
}

void Libraries::Clear() {
  functions_.clear();
  function_count_ = 0;
  by_name_.clear();
  interpreter_.reset();
}

size_t Libraries::source_memory() const {
  size_t size = function_count_ * sizeof(Function);
  for (const auto& [name, library] : by_name_) size += sizeof(Library) + library.code.size();
  return size;
}

void Libraries::SaveLibraries(FunctionRef<void(std::string_view code)> save) const {
  for (const auto& [name, library] : by_name_) save(library.code);
}

Status Libraries::Vet(const Fields& /*fields*/, std::span<const std::string> libraries) const {
  if (libraries.empty()) return Ok();
  LibraryInterpreter trial(runner_);
  ByName loaded;
  for (const std::string& code : libraries) {
    Result<Library> library = Load(trial, code, true);
    if (!library.ok()) return DoesNotLoad(code, library.message());
    const std::string name = library->name;
    if (!loaded.emplace(name, *std::move(library)).second) {
      return DoesNotLoad(code, "it is there twice");
    }
  }
  return CheckNamesAreFree(loaded, Policy::kFlush);
}

Result<bool> Libraries::LoadLibrary(std::string_view code) {
  const std::string codes[] = {std::string(code)};
  const Status added = Add(codes, Policy::kAppend);
  if (added.ok()) return true;
  return DoesNotLoad(code, added.message());
}

}  // namespace keybell
