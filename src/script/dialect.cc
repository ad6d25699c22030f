#include "script/dialect.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"

// LuaJIT's dialect is not quite 5.1, so the source is rewritten first, with its lines kept:
// - an escape that 5.1 does not know stands for its letter;
// - numbers such as 1LL, which would bring in the FFI's values, are malformed;
// - a function that takes `...` has the table `arg`;
// - `return redis.call()` is no tail call, which would lose the line that an error names.
namespace keybell {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsNamePart(char c) {
  return IsDigit(c) || (ToLower(c) >= 'a' && ToLower(c) <= 'z') || c == '_' || (c & 0x80) != 0;
}
bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// Cuts source into tokens. What is malformed is left for the compiler to refuse.
class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  // Empty at the end.
  std::string_view Next() {
    SkipBlanks();
    const size_t start = at_;
    at_ = std::min(source_.size(), EndOfToken());
    return source_.substr(start, at_ - start);
  }

 private:
  char At(size_t index) const { return index < source_.size() ? source_[index] : '\0'; }

  // The end of the long bracket that opens at `start`, or `start` if none does.
  size_t EndOfLongBracket(size_t start) const {
    if (At(start) != '[') return start;
    size_t level = 0;
    while (At(start + 1 + level) == '=') ++level;
    if (At(start + 1 + level) != '[') return start;
    size_t equals = 0;
    bool closing = false;
    for (size_t i = start + level + 2; i < source_.size(); ++i) {
      if (source_[i] == ']' && closing && equals == level) return i + 1;
      closing = source_[i] == ']' || (closing && source_[i] == '=');
      equals = source_[i] == '=' ? equals + 1 : 0;
    }
    return source_.size();
  }

  void SkipBlanks() {
    while (true) {
      while (IsSpace(At(at_))) ++at_;
      if (At(at_) != '-' || At(at_ + 1) != '-') return;
      at_ += 2;
      const size_t end = EndOfLongBracket(at_);
      at_ = end > at_ ? end : std::min(source_.size(), source_.find_first_of("\r\n", at_));
    }
  }

  size_t EndOfToken() const {
    const char first = At(at_);
    size_t end = at_ + 1;
    if (first == '"' || first == '\'') {
      while (end < source_.size() && At(end) != first) end += At(end) == '\\' ? 2 : 1;
      return end + 1;
    }
    if (IsDigit(first) || (first == '.' && IsDigit(At(end)))) {
      const char exponent = first == '0' && ToLower(At(end)) == 'x' ? 'p' : 'e';
      const auto is_sign = [&] {
        return (At(end) == '-' || At(end) == '+') && ToLower(At(end - 1)) == exponent;
      };
      while (IsNamePart(At(end)) || At(end) == '.' || is_sign()) ++end;
    } else if (IsNamePart(first)) {
      while (IsNamePart(At(end))) ++end;
    } else if (first == '.') {
      while (At(end) == '.' && end < at_ + 3) ++end;
    }
    return std::max(end, EndOfLongBracket(at_));
  }

  std::string_view source_;
  size_t at_ = 0;
};

bool IsForeignNumber(std::string_view token) {
  const bool number =
      IsDigit(token[0]) || (token[0] == '.' && token.size() > 1 && IsDigit(token[1]));
  const bool binary = token.size() > 1 && ToLower(token[1]) == 'b';
  return number && (binary || token.find_first_of("iIlLuU") != std::string_view::npos);
}

void AppendString(std::string& out, std::string_view token) {
  constexpr std::string_view kKnownEscapes = "abfnrtv\\\"'\r\n0123456789";
  for (size_t i = 0; i < token.size(); ++i) {
    const bool escapes = token[i] == '\\' && i + 1 < token.size();
    if (escapes && kKnownEscapes.find(token[++i]) != std::string_view::npos) out += '\\';
    out += token[i];
  }
}

// Whether a call of a library function with at most one result comes next.
bool StartsLibraryCall(Lexer ahead) {
  const std::string_view name = ahead.Next();
  if (name == "error") return ahead.Next() == "(";
  return (name == "redis" || name == "server" || name == "cjson") && ahead.Next() == "." &&
         !ahead.Next().empty() && ahead.Next() == "(";
}

bool HasToken(Lexer lexer, std::string_view wanted) {
  std::string_view token = lexer.Next();
  while (!token.empty() && token != wanted) token = lexer.Next();
  return !token.empty();
}

// Returns the token that cannot be translated, if there is one.
std::string_view Translate(std::string_view source, std::string& out) {
  Lexer lexer(source);
  const bool uses_arg = HasToken(lexer, "arg");
  auto copied = source.begin();
  std::string_view previous;
  bool in_signature = false;
  int depth = 0;
  std::vector<int> wrapped_depths;
  for (std::string_view token; !(token = lexer.Next()).empty(); previous = token) {
    if (IsForeignNumber(token)) return token;
    out.append(std::exchange(copied, token.end()), token.begin());
    if (token[0] == '"' || token[0] == '\'') {
      AppendString(out, token);
      continue;
    }
    out += token;
    if (token == "function") {
      in_signature = true;
    } else if (token == "return" && StartsLibraryCall(lexer)) {
      out += '(';
      wrapped_depths.push_back(depth);
    } else if (token == "(") {
      ++depth;
    } else if (token == ")") {
      --depth;
      if (std::exchange(in_signature, false) && previous == "..." && uses_arg) {
        out += "local arg={n=select('#',...),...};";
      }
      if (!wrapped_depths.empty() && wrapped_depths.back() == depth) {
        out += ')';
        wrapped_depths.pop_back();
      }
    }
  }
  out.append(copied, source.end());
  return {};
}

}  // namespace

bool Compile(lua_State* lua, std::string_view source, const char* chunk_name) {
  // The space keeps LuaJIT from skipping a first line that starts with #, as the lexer does not.
  std::string translated = " ";
  const std::string_view foreign = Translate(source, translated);
  if (foreign.empty()) {
    return luaL_loadbufferx(lua, translated.data(), translated.size(), chunk_name, "t") == 0;
  }
  const auto line = 1 + std::count(source.begin(), foreign.begin(), '\n');
  lua_pushfstring(lua, "%s:%d: malformed number near '%s'",
                  chunk_name + (*chunk_name == '@' ? 1 : 0), static_cast<int>(line),
                  std::string(foreign).c_str());
  return false;
}

}  // namespace keybell
