#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/hash.h"
#include "script/sandbox.h"

namespace keybell {

// Compiled scripts, by digest and by source. When it is full, those that have lain unused the
// longest go, and first those that only EVAL has brought.
class ScriptCache {
 public:
  static constexpr size_t kMaxEvaluated = 500;

  struct Script {
    std::string digest;
    std::string code;
    uint8_t flags;
    LuaValue function;
    bool loaded = false;
  };

  // These count as a use.
  const Script* FindByDigest(std::string_view digest);
  const Script* FindByCode(std::string_view code) { return Use(by_code_, code); }

  // Returns how many scripts it pushed out. The new one stays.
  size_t Add(Script script, size_t max_memory);
  // For SCRIPT LOAD of a script that is here.
  void MarkLoaded(std::string_view code);

  size_t size() const { return by_digest_.size(); }
  size_t memory() const { return memory_; }

 private:
  using Scripts = std::list<Script>;  // the last used comes first
  using Index = std::unordered_map<std::string_view, Scripts::iterator, BytesHash>;

  const Script* Use(const Index& index, std::string_view key);
  void DropLast(Scripts& scripts);

  Scripts evaluated_;
  Scripts loaded_;
  Index by_digest_;
  Index by_code_;
  size_t memory_ = 0;
};

}  // namespace keybell
