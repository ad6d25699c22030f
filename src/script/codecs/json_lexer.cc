#include "script/codecs/json_lexer.h"

#include <strings.h>

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <system_error>

namespace keybell {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool NamesNumber(const char* text) {
  return strncasecmp(text, "inf", 3) == 0 || strncasecmp(text, "nan", 3) == 0;
}

bool IsHexadecimal(const char* digits) { return digits[0] == '0' && (digits[1] | 32) == 'x'; }

// The value of \uXXXX.
std::optional<uint32_t> CodeUnit(const char* escape) {
  if (strnlen(escape, 6) < 6 || escape[0] != '\\' || escape[1] != 'u') return std::nullopt;
  uint32_t unit = 0;
  if (std::from_chars(escape + 2, escape + 6, unit, 16).ptr != escape + 6) return std::nullopt;
  return unit;
}

void AppendUtf8(LuaBytes& to, uint32_t code) {
  if (code < 0x80) return to.Append(static_cast<char>(code));
  int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  to.Append(static_cast<char>((0xff80 >> following) | (code >> (6 * following))));
  while (following-- > 0) to.Append(static_cast<char>(0x80 | ((code >> (6 * following)) & 0x3f)));
}

}  // namespace

JsonToken JsonLexer::Next() {
  while (*at_ == ' ' || *at_ == '\n' || *at_ == '\t' || *at_ == '\r') ++at_;
  token_start_ = at_;
  switch (*at_) {
    case '{':
      return Take(1, JsonToken::kObjectBegin);
    case '}':
      return Take(1, JsonToken::kObjectEnd);
    case '[':
      return Take(1, JsonToken::kArrayBegin);
    case ']':
      return Take(1, JsonToken::kArrayEnd);
    case ':':
      return Take(1, JsonToken::kColon);
    case ',':
      return Take(1, JsonToken::kComma);
    case '\0':
      return JsonToken::kEnd;
    case '"':
      return String();
    case 't':
      return Word("true", JsonToken::kTrue);
    case 'f':
      return Word("false", JsonToken::kFalse);
    default:
      if (IsDigit(*at_) || *at_ == '-') return Number();
      if (any_number_ && (*at_ == '+' || NamesNumber(at_))) return Number();
      return Word("null", JsonToken::kNull);
  }
}

const char* JsonLexer::Describe(JsonToken token) const {
  constexpr const char* kNames[] = {"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END",
                                    "T_STRING",    "T_NUMBER",  "T_BOOLEAN",   "T_BOOLEAN",
                                    "T_NULL",      "T_COLON",   "T_COMMA",     "T_END"};
  return token == JsonToken::kError ? error_ : kNames[static_cast<int>(token)];
}

JsonToken JsonLexer::Take(size_t bytes, JsonToken token) {
  at_ += bytes;
  return token;
}

JsonToken JsonLexer::Fail(const char* reason) {
  token_start_ = at_;
  error_ = reason;
  return JsonToken::kError;
}

JsonToken JsonLexer::Word(std::string_view word, JsonToken token) {
  if (std::strncmp(at_, word.data(), word.size()) != 0) return Fail("invalid token");
  return Take(word.size(), token);
}

JsonToken JsonLexer::Number() {
  const char* const digits = at_ + (*at_ == '-');
  const bool hexadecimal = IsHexadecimal(digits);
  if (!any_number_ &&
      (hexadecimal || NamesNumber(digits) || (digits[0] == '0' && IsDigit(digits[1])))) {
    return Fail("invalid number");
  }

  const char* end = digits;
  uint64_t whole = 0;
  for (; IsDigit(*end); ++end) whole = whole * 10 + (*end - '0');
  if (end > digits && !hexadecimal) {
    if (end - digits <= 18 && *end != '.' && (*end | 32) != 'e') {
      number_ = digits == at_ ? static_cast<double>(whole) : -static_cast<double>(whole);
      return Take(end - at_, JsonToken::kNumber);
    }
    const auto parsed = std::from_chars(at_, end + std::strspn(end, "0123456789.eE+-"), number_);
    if (parsed.ec == std::errc{}) return Take(parsed.ptr - at_, JsonToken::kNumber);
  }

  // The slow way, for what is no JSON or is out of range.
  char* stop = nullptr;
  number_ = std::strtod(at_, &stop);
  return stop == at_ ? Fail("invalid number") : Take(stop - at_, JsonToken::kNumber);
}

std::string_view JsonLexer::PlainRun() {
  const std::string_view run(at_, std::strcspn(at_, "\"\\"));
  at_ += run.size();
  return run;
}

JsonToken JsonLexer::String() {
  ++at_;
  string_ = PlainRun();
  if (*at_ == '"') return Take(1, JsonToken::kString);

  unescaped_.EndAt(unescaped_.data());
  unescaped_.Append(string_);
  while (*at_ != '"') {
    if (*at_ == '\0') return Fail("unexpected end of string");
    if (at_[1] == 'u') {
      if (!UnicodeEscape()) return Fail("invalid unicode escape code");
    } else {
      const size_t index = std::string_view("\"\\/bfnrt").find(at_[1]);
      if (index == std::string_view::npos) return Fail("invalid escape code");
      unescaped_.Append("\"\\/\b\f\n\r\t"[index]);
      at_ += 2;
    }
    unescaped_.Append(PlainRun());
  }
  string_ = unescaped_.view();
  return Take(1, JsonToken::kString);
}

bool JsonLexer::UnicodeEscape() {
  std::optional<uint32_t> code = CodeUnit(at_);
  if (!code) return false;
  if (*code >= 0xd800 && *code < 0xe000) {
    const std::optional<uint32_t> low = CodeUnit(at_ + 6);
    if (*code >= 0xdc00 || !low || *low < 0xdc00 || *low >= 0xe000) return false;
    code = 0x10000 + ((*code - 0xd800) << 10) + (*low - 0xdc00);
    at_ += 6;
  }
  at_ += 6;
  AppendUtf8(unescaped_, *code);
  return true;
}

}  // namespace keybell
