#pragma once

#include <memory>
#include <string_view>

#include "base/function_ref.h"
#include "base/result.h"

namespace keybell {

// PatternIndex without its value type.
class UntypedPatternIndex {
 public:
  UntypedPatternIndex();
  ~UntypedPatternIndex();

  Status Insert(std::string_view pattern, void* value);
  bool Erase(std::string_view pattern, void* value);
  void ForEachMatch(std::string_view channel, FunctionRef<void(void*)> visit);
  bool empty() const { return tree_ == nullptr; }

 private:
  class Tree;
  std::unique_ptr<Tree> tree_;
};

// Pairs of a glob and a value that the caller owns, searched by channel. Patterns share the work
// for what they have in common, so a match costs by the channel's length and by the patterns that
// match it so far, not by how many there are. At worst it costs a small multiple of trying each
// pattern alone.
template <typename Value>
class PatternIndex {
 public:
  // Fails, and changes nothing, if Glob::Compile refuses the pattern.
  Status Insert(std::string_view pattern, Value* value) { return index_.Insert(pattern, value); }

  // Undoes one Insert. False if there was none.
  bool Erase(std::string_view pattern, Value* value) { return index_.Erase(pattern, value); }

  // Calls visit(Value&) once for each pair whose pattern matches, in an order that depends only on
  // the channel and on the inserts and erases so far. Allocates nothing. `visit` must not call this
  // index. As in Redis's pub/sub, and unlike Glob, even "*" does not match the empty channel.
  template <typename Visitor>
  void ForEachMatch(std::string_view channel, const Visitor& visit) {
    index_.ForEachMatch(channel, [&](void* value) { visit(*static_cast<Value*>(value)); });
  }

  bool empty() const { return index_.empty(); }

 private:
  UntypedPatternIndex index_;
};

}  // namespace keybell
