#include "script/script_cache.h"

#include <utility>

#include "base/text.h"

namespace keybell {
namespace {

size_t MemoryOf(const ScriptCache::Script& script) {
  constexpr size_t kOverhead = 256;  // about: the nodes and the digest
  return kOverhead + script.code.size();
}

}  // namespace

const ScriptCache::Script* ScriptCache::Use(const Index& index, std::string_view key) {
  const auto found = index.find(key);
  if (found == index.end()) return nullptr;
  Scripts& scripts = found->second->loaded ? loaded_ : evaluated_;
  scripts.splice(scripts.begin(), scripts, found->second);
  return &scripts.front();
}

const ScriptCache::Script* ScriptCache::FindByDigest(std::string_view digest) {
  const Script* script = Use(by_digest_, digest);
  return script != nullptr ? script : Use(by_digest_, ToLower(digest));
}

size_t ScriptCache::Add(Script script, size_t max_memory) {
  const size_t size_before = size();
  memory_ += MemoryOf(script);
  if (!script.loaded && evaluated_.size() == kMaxEvaluated) DropLast(evaluated_);
  while (memory_ > max_memory && size() > 0) DropLast(evaluated_.empty() ? loaded_ : evaluated_);

  Scripts& scripts = script.loaded ? loaded_ : evaluated_;
  scripts.push_front(std::move(script));
  by_digest_.emplace(scripts.front().digest, scripts.begin());
  by_code_.emplace(scripts.front().code, scripts.begin());
  return size_before + 1 - size();
}

void ScriptCache::MarkLoaded(std::string_view code) {
  const Scripts::iterator script = by_code_.at(code);
  if (!std::exchange(script->loaded, true)) loaded_.splice(loaded_.begin(), evaluated_, script);
}

void ScriptCache::DropLast(Scripts& scripts) {
  memory_ -= MemoryOf(scripts.back());
  by_digest_.erase(scripts.back().digest);
  by_code_.erase(scripts.back().code);
  scripts.pop_back();
}

}  // namespace keybell
